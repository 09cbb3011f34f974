tandem_add_component(tandem_runtime
  host_backend.cpp
)
add_subdirectory(cpu)
add_subdirectory(opencl)
add_subdirectory(reference)

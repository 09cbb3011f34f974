tandem_add_component(tandem_runtime
  boundary.cpp
  context.cpp
  files.cpp
  host_backend.cpp
  log.cpp
  operator.cpp
  os/background_thread.cpp
  os/fork.cpp
  request.cpp
  shared_memory.cpp
  shared_region.cpp
  single_kernel.cpp
  tuning_table.cpp
  turns.cpp
  version.cpp
)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS TANDEM_VERSION="${PROJECT_VERSION}")
tandem_inline_atomics(turns.cpp)
tandem_build_files_for_size(-Oz context.cpp cpu/core_ids.cpp cpu/system_files.cpp cpu/topology.cpp files.cpp
  os/background_thread.cpp os/fork.cpp tuning_table.cpp)
tandem_build_files_for_size(-Os shared_memory.cpp)
add_subdirectory(cpu)
add_subdirectory(opencl)
add_subdirectory(reference)

tandem_add_component(tandem_runtime
  boundary.cpp
  context.cpp
  files.cpp
  host_backend.cpp
  log.cpp
  operator.cpp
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
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Otherwise readdir() and stat() fail on file systems with 64-bit inodes or offsets.
  set_source_files_properties(files.cpp PROPERTIES COMPILE_OPTIONS -D_FILE_OFFSET_BITS=64)
endif()
tandem_build_files_for_size(-Oz context.cpp cpu/topology.cpp files.cpp tuning_table.cpp)
tandem_build_files_for_size(-Os shared_memory.cpp)
add_subdirectory(cpu)
add_subdirectory(opencl)
add_subdirectory(reference)

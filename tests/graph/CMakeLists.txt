tandem_add_test(tandem_graph_tests
  ../backends/allocations.cpp
  changed_file_test.cpp
  executor_test.cpp
  importer_test.cpp
  loading_test.cpp
  model_test.cpp
  operator_test.cpp
  passes_test.cpp
  queued_device.cpp
  tflite_file.cpp
  values_test.cpp
)
tandem_use_schema(tandem_graph_tests)
set_source_files_properties(model_test.cpp PROPERTIES COMPILE_DEFINITIONS TANDEM_DIGITS_DIR="${PROJECT_SOURCE_DIR}/examples/digits")

tandem_add_test(tandem_scheduler_tests
  ../backends/allocations.cpp
  driver_fault_test.cpp
  gpu_test.cpp
  indices_test.cpp
  lane_choice_test.cpp
  placement_test.cpp
  queued_device.cpp
  scheduler_test.cpp
  stored_files_test.cpp
)
tandem_use_headers(tandem_scheduler_tests CL opencl-c-headers)

tandem_add_test(tandem_resource_tests heap.cpp limits_test.cpp queued_device.cpp)
target_link_options(tandem_resource_tests PRIVATE LINKER:--wrap=posix_memalign)

# An emulator would add nothing to these but time.
if(NOT CMAKE_CROSSCOMPILING)
  target_sources(tandem_resource_tests PRIVATE growth_test.cpp resources_test.cpp)
  tandem_use_headers(tandem_resource_tests CL opencl-c-headers)
  tandem_add_test(tandem_thread_tests queued_device.cpp threads_test.cpp)
  tandem_add_test(tandem_process_tests process_test.cpp queued_device.cpp)
  tandem_use_headers(tandem_process_tests CL opencl-c-headers)
endif()

if(TANDEM_BUILD_TOOLS)
  tandem_add_test(tandem_command_tests command_test.cpp readers_test.cpp tflite_file.cpp)
  tandem_use_schema(tandem_command_tests)
  target_link_libraries(tandem_command_tests PRIVATE tandem_command)
  tandem_use_headers(tandem_command_tests stb libstb-dev)
  target_compile_definitions(tandem_command_tests PRIVATE TANDEM_DIGITS_DIR="${PROJECT_SOURCE_DIR}/examples/digits")
endif()

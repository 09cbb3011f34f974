find_program(TANDEM_FLATC flatc NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs)
set(schema_dir ${PROJECT_BINARY_DIR}/generated/graph/tflite)
add_custom_command(OUTPUT ${schema_dir}/schema_generated.h
  COMMAND ${TANDEM_FLATC} --cpp --scoped-enums -o ${schema_dir} ${schema}
  DEPENDS ${schema}
  COMMENT "Compiling the .tflite schema")
add_custom_target(tandem_schema DEPENDS ${schema_dir}/schema_generated.h)

# Lets a target include graph/tflite/schema_generated.h.
function(tandem_use_schema target)
  add_dependencies(${target} tandem_schema)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
  tandem_use_headers(${target} flatbuffers libflatbuffers-dev)
  # Otherwise FlexBuffers' number parsing needs a symbol of the compiled FlatBuffers library.
  target_compile_definitions(${target} PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
endfunction()

tandem_add_component(tandem_graph
  arena.cpp
  budget.cpp
  builder.cpp
  constants.cpp
  executor.cpp
  file_bytes.cpp
  fingerprint.cpp
  flow.cpp
  footprint.cpp
  graph.cpp
  groups.cpp
  joins.cpp
  kernel_cache.cpp
  kernel_tuner.cpp
  model.cpp
  network.cpp
  passes/editing.cpp
  passes/folding.cpp
  passes/half_precision.cpp
  passes/layout.cpp
  passes/pruning.cpp
  pipeline.cpp
  plan.cpp
  runner.cpp
  scheduler/cache_folder.cpp
  scheduler/candidates.cpp
  scheduler/min_cut.cpp
  scheduler/pins.cpp
  scheduler/probe.cpp
  scheduler/scheduler.cpp
  scheduler/survey.cpp
  scheduler/tuner.cpp
  scheduler/units.cpp
  scheduler/worker.cpp
  shared_ports.cpp
  sharing.cpp
  windows.cpp
  tflite/custom_options.cpp
  tflite/importer.cpp
  tflite/map_convolution.cpp
  tflite/map_elementwise.cpp
  tflite/map_layout.cpp
  tflite/map_reduction.cpp
  tflite/map_shape.cpp
  tflite/map_slice.cpp
  tflite/map_task.cpp
  tflite/mapping.cpp
  tflite/positions.cpp
  tflite/sparse.cpp
  tflite/tensors.cpp
)
tandem_use_schema(tandem_graph)
tandem_inline_atomics(runner.cpp)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Otherwise stat() fails on file systems with 64-bit inodes or offsets.
  set_source_files_properties(file_bytes.cpp PROPERTIES COMPILE_OPTIONS -D_FILE_OFFSET_BITS=64)
endif()
# This code plans and does not compute, so it is built for size.
target_compile_options(tandem_graph PRIVATE $<$<CONFIG:Release>:-Os>)
tandem_build_for_size(tandem_graph -Oz)
# These are on every run's path.
set_property(SOURCE executor.cpp runner.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
set_source_files_properties(scheduler/cache_folder.cpp PROPERTIES COMPILE_DEFINITIONS TANDEM_VERSION="${PROJECT_VERSION}")

# This code plans and does not compute, so every compiler builds it for size.
function(tandem_build_planner target)
  target_compile_options(${target} PRIVATE $<${TANDEM_IS_OPTIMIZED}:-Os>)
  tandem_build_for_size(${target} -Oz)
endfunction()

tandem_add_component(tandem_graph
  arena.cpp
  budget.cpp
  builder.cpp
  constants.cpp
  executor.cpp
  file_bytes.cpp
  file_constants.cpp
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
  passes/saturation.cpp
  passes/value_ranges.cpp
  pipeline.cpp
  plan.cpp
  runner.cpp
  scheduler/candidates.cpp
  scheduler/cost_file.cpp
  scheduler/crash_watch.cpp
  scheduler/lane_choice.cpp
  scheduler/min_cut.cpp
  scheduler/pins.cpp
  scheduler/probe.cpp
  scheduler/scheduler.cpp
  scheduler/survey.cpp
  scheduler/trial_policy.cpp
  scheduler/tuner.cpp
  scheduler/units.cpp
  shared_ports.cpp
  sharing.cpp
  windows.cpp
  work.cpp
)
tandem_inline_atomics(runner.cpp)
tandem_build_planner(tandem_graph)
# These are on every run's path.
set_property(SOURCE executor.cpp runner.cpp APPEND PROPERTY COMPILE_OPTIONS $<${TANDEM_IS_OPTIMIZED}:-Os>)
add_subdirectory(tflite)
add_subdirectory(c_api)

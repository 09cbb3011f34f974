file(GLOB_RECURSE operators CONFIGURE_DEPENDS ops/*.cpp)
target_sources(tandem_runtime PRIVATE
  core_ids.cpp
  cpu_backend.cpp
  cpu_features.cpp
  cpu_kernel.cpp
  layer_fusion.cpp
  ${operators}
  system_files.cpp
  thread_pool.cpp
  topology.cpp
)

target_sources(tandem_runtime PRIVATE
  convolution/depthwise_packer.cpp
  convolution/depthwise_route.cpp
  convolution/filter.cpp
  convolution/followers.cpp
  convolution/gemm_packer.cpp
  convolution/gemm_route.cpp
  convolution/patches.cpp
  convolution/winograd_route.cpp
  bilinear.cpp
  boxes.cpp
  broadcaster.cpp
  colour.cpp
  core_ids.cpp
  cpu_backend.cpp
  cpu_features.cpp
  cpu_kernel.cpp
  elementwise.cpp
  fold.cpp
  function.cpp
  indexing.cpp
  min_max.cpp
  movement.cpp
  normalize.cpp
  pool.cpp
  pool_finisher.cpp
  softmax.cpp
  strips.cpp
  system_files.cpp
  tasks/detection.cpp
  tasks/lstm.cpp
  tasks/scatter.cpp
  tasks/spectrum.cpp
  tasks/top_k.cpp
  thread_pool.cpp
  topology.cpp
)
# Every AArch64 core has NEON, so these would never be chosen there.
if(NOT TANDEM_ARCH STREQUAL aarch64)
  set(micro_kernels portable/convolution.cpp portable/functions.cpp portable/operators.cpp)
  target_sources(tandem_runtime PRIVATE ${micro_kernels})
  # What a compiler inlines depends on the size of the unit, so kernels compile alone.
  set_source_files_properties(${micro_kernels} TARGET_DIRECTORY tandem_runtime PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

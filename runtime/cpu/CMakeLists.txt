target_sources(tandem_runtime PRIVATE
  convolution/depthwise_packer.cpp
  convolution/depthwise_route.cpp
  convolution/filter.cpp
  convolution/gemm_packer.cpp
  convolution/gemm_route.cpp
  convolution/patches.cpp
  portable/convolution.cpp
  cpu_backend.cpp
  cpu_features.cpp
  cpu_kernel.cpp
  thread_pool.cpp
  topology.cpp
)

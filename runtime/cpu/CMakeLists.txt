target_sources(tandem_runtime PRIVATE
  convolution.cpp
  cpu_backend.cpp
  cpu_features.cpp
  cpu_kernel.cpp
  thread_pool.cpp
  topology.cpp
)

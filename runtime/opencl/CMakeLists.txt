if(NOT TANDEM_WITH_OPENCL)
  target_sources(tandem_runtime PRIVATE left_out.cpp)
  return()
endif()

tandem_add_component(tandem_opencl
  api.cpp
  clblast.cpp
  device.cpp
  device_names.cpp
  discovery.cpp
  driver_reports.cpp
  index_reporter.cpp
  launcher.cpp
  opencl_backend.cpp
  packing.cpp
  program_cache.cpp
  program_store.cpp
  recipe.cpp
  stream.cpp
  traits.cpp
  tuned_selector.cpp
  variant.cpp
  families/binary.cpp
  families/chain.cpp
  families/colour.cpp
  families/common.cpp
  families/convolution.cpp
  families/convolution_layer.cpp
  families/depthwise.cpp
  families/elementwise.cpp
  families/followers.cpp
  families/indexing.cpp
  families/matrix_product.cpp
  families/movement.cpp
  families/pooling.cpp
  families/reduction.cpp
)
tandem_use_headers(tandem_opencl CL opencl-c-headers)
tandem_build_for_size(tandem_opencl -Oz)

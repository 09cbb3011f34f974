tandem_add_component(tandem_c_api
  attributes.cpp
  call.cpp
  context.cpp
  conversions.cpp
  graph.cpp
  model.cpp
  operator.cpp
  runner.cpp
  tensor.cpp
)
target_compile_options(tandem_c_api PRIVATE $<${TANDEM_IS_OPTIMIZED}:-Os>)
tandem_build_for_size(tandem_c_api -Oz)

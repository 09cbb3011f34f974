if(NOT TANDEM_WITH_REFERENCE)
  target_sources(tandem_runtime PRIVATE left_out.cpp)
  return()
endif()

tandem_add_component(tandem_reference
  colour.cpp
  convolution.cpp
  elementwise.cpp
  movement.cpp
  reduction.cpp
  reference_backend.cpp
  task.cpp
)
tandem_build_for_size(tandem_reference -Os)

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

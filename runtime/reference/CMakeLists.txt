tandem_add_component(tandem_reference
  colour.cpp
  convolution.cpp
  elementwise.cpp
  reduction.cpp
  reference_backend.cpp
  task.cpp
)

tandem_add_component(tandem_opencl
  api.cpp
  device.cpp
  discovery.cpp
  opencl_backend.cpp
  stream.cpp
  traits.cpp
)
tandem_use_headers(tandem_opencl CL opencl-c-headers)

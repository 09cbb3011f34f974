tandem_add_test(tandem_opencl_tests opencl_test.cpp)
tandem_use_headers(tandem_opencl_tests CL opencl-c-headers)

tandem_add_test(tandem_cpu_tests cpu_test.cpp)

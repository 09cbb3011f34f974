find_package(benchmark QUIET)
if(benchmark_FOUND)
  tandem_add_program(tandem_benchmarks main.cpp workloads.cpp)
  target_link_libraries(tandem_benchmarks PRIVATE benchmark::benchmark)
endif()

tandem_add_program(tandem_compare_backends compare_backends.cpp)
target_link_libraries(tandem_compare_backends PRIVATE tandem_command)

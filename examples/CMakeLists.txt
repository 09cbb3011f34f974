# Examples link the shared library, which shows that it exports what they need.
add_executable(example_pool3d pool3d.cpp)
tandem_configure(example_pool3d)
target_link_libraries(example_pool3d PRIVATE tandem_shared)
add_test(NAME example_pool3d COMMAND example_pool3d)
set_tests_properties(example_pool3d PROPERTIES SKIP_REGULAR_EXPRESSION "There is no GPU")

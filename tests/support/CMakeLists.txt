# What several test programs share. allocations.cpp and heap.cpp replace operator new, so programs list those themselves.
add_library(tandem_test_support STATIC queued_device.cpp tflite_file.cpp)
tandem_configure(tandem_test_support)
tandem_use_schema(tandem_test_support)
target_compile_options(tandem_test_support PRIVATE -O0)
target_compile_definitions(tandem_test_support INTERFACE TANDEM_DIGITS_DIR="${PROJECT_SOURCE_DIR}/examples/digits")
target_link_libraries(tandem_test_support PUBLIC tandem_static)

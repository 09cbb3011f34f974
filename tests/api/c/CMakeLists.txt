tandem_add_test(tandem_c_api_tests ../../support/allocations.cpp attributes_test.cpp c_api_test.cpp)
target_compile_definitions(tandem_c_api_tests PRIVATE TANDEM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# GoogleTest is built from source, so that each cross build has its own.
set(TANDEM_GOOGLETEST_DIR /usr/src/googletest/googletest CACHE PATH "GoogleTest's sources")
add_library(tandem_gtest STATIC ${TANDEM_GOOGLETEST_DIR}/src/gtest-all.cc ${TANDEM_GOOGLETEST_DIR}/src/gtest_main.cc)
target_include_directories(tandem_gtest SYSTEM PUBLIC ${TANDEM_GOOGLETEST_DIR}/include PRIVATE ${TANDEM_GOOGLETEST_DIR})
target_compile_options(tandem_gtest PRIVATE -O0)

# Tests compile unoptimised: their time goes to compiling and to the library.
function(tandem_add_test target)
  tandem_add_program(${target} ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE tandem_gtest)
  add_test(NAME ${target} COMMAND ${target})
  set_tests_properties(${target} PROPERTIES ENVIRONMENT TANDEM_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

add_subdirectory(backends)
add_subdirectory(cpu)
add_subdirectory(opencl)
add_subdirectory(graph)
add_subdirectory(fuzz)

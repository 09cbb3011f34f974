cmake_minimum_required(VERSION 3.22)
project(Tandem VERSION 0.1.0 DESCRIPTION "Neural networks on Mali GPUs and Arm cores" LANGUAGES CXX)

option(TANDEM_BUILD_TOOLS "Build the tandem command" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_BUILD_TESTS "Build the tests and examples" OFF)
option(TANDEM_BUILD_FUZZERS "With the tests, link the fuzz targets to libFuzzer" OFF)
option(TANDEM_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

include(cmake/Targets.cmake)

# Each folder may include only those above it.
add_subdirectory(core)
add_subdirectory(neon)
add_subdirectory(x86)
add_subdirectory(cl_kernels)
add_subdirectory(runtime)
add_subdirectory(graph)

tandem_add_library(tandem_static STATIC)
tandem_add_library(tandem_shared SHARED)

if(TANDEM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(TANDEM_BUILD_TOOLS)
  add_subdirectory(tools)
endif()

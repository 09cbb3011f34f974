# How the library is optimised, on its own or inside another project. Nothing here reaches that project's targets.

include(CMakeDependentOption)
cmake_dependent_option(TANDEM_ALWAYS_OPTIMIZE "Optimise Tandem whatever the build type of the app" ON
  "NOT PROJECT_IS_TOP_LEVEL OR ANDROID" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

# The kernels are unrolled by hand and measured at -O2.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
if(TANDEM_ALWAYS_OPTIMIZE)
  add_compile_options(-O2 -DNDEBUG)
endif()
set(TANDEM_IS_OPTIMIZED $<OR:$<CONFIG:Release>,$<BOOL:${TANDEM_ALWAYS_OPTIMIZE}>>)

# A parent's settings must not change our arithmetic, keep us from catching std::bad_alloc, or merge our files.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options(-fno-fast-math -fexceptions -Wno-error)
  set(CMAKE_UNITY_BUILD OFF)
endif()

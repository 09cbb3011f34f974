# What find_package(Tandem) reads. Tandem::tandem is Tandem::shared with BUILD_SHARED_LIBS, and otherwise Tandem::static.

if(TARGET Tandem::tandem)
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/TandemTargets.cmake")
if(BUILD_SHARED_LIBS)
  add_library(Tandem::tandem ALIAS Tandem::shared)
else()
  add_library(Tandem::tandem ALIAS Tandem::static)
endif()

# libtandem_jni.so, which holds all of Tandem, and off Android tandem.jar. An Android app compiles the Java itself.

if(NOT ANDROID)
  find_package(Java 9 COMPONENTS Development QUIET)
  if(Java_FOUND)
    file(REAL_PATH ${Java_JAVAC_EXECUTABLE} jdk)
    cmake_path(APPEND jdk ../..)
    cmake_path(NORMAL_PATH jdk)
  endif()
  if(NOT EXISTS "${jdk}include/jni.h")
    if(TANDEM_BUILD_JNI)
      message(FATAL_ERROR "TANDEM_BUILD_JNI needs a JDK: install default-jdk-headless, or set JAVA_HOME")
    endif()
    message(STATUS "There is no JDK, so the Java binding is not tested")
    return()
  endif()
  include(UseJava)
  set(CMAKE_JAVA_COMPILE_FLAGS --release 8 -encoding UTF-8 -Xlint:all,-options)
  add_jar(tandem_jar
    tandem/Model.java tandem/Native.java tandem/Options.java tandem/Port.java tandem/TandemException.java
    OUTPUT_NAME tandem OUTPUT_DIR ${PROJECT_BINARY_DIR})
endif()

add_library(tandem_jni SHARED native.cpp)
tandem_configure(tandem_jni)
tandem_link_shared(tandem_jni ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(tandem_jni PRIVATE tandem_static)
if(NOT ANDROID)
  target_include_directories(tandem_jni SYSTEM PRIVATE ${jdk}include ${jdk}include/linux)
endif()
# Gradle says where libraries go.
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set_target_properties(tandem_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

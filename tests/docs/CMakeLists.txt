if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(TARGET tandem_jar)
  find_package(Java COMPONENTS Development QUIET)
  set(java --javac ${Java_JAVAC_EXECUTABLE} --jar $<TARGET_PROPERTY:tandem_jar,JAR_FILE>)
endif()
add_test(NAME code_in_docs
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compile_blocks.py --compiler ${CMAKE_CXX_COMPILER} ${java}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

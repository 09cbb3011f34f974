# A JVM cannot load a library that needs a sanitizer's runtime.
if(NOT TARGET tandem_jar OR CMAKE_CROSSCOMPILING OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()
find_package(Java 11 COMPONENTS Runtime QUIET)
add_test(NAME java_binding
  COMMAND ${Java_JAVA_EXECUTABLE} -Xcheck:jni -Djava.library.path=$<TARGET_FILE_DIR:tandem_jni>
    -cp $<TARGET_PROPERTY:tandem_jar,JAR_FILE> ${CMAKE_CURRENT_SOURCE_DIR}/BindingTest.java
    ${PROJECT_SOURCE_DIR}/examples/digits)
set_tests_properties(java_binding PROPERTIES
  ENVIRONMENT "LC_ALL=C.UTF-8;TANDEM_OPENCL_LIBRARY=no-such-driver.so"
  ENVIRONMENT_MODIFICATION TANDEM_CACHE_DIR=unset:
  FAIL_REGULAR_EXPRESSION "WARNING in native method|WARNING: JNI")

foreach(way return exit)
  add_test(NAME java_${way}_without_close
    COMMAND ${Java_JAVA_EXECUTABLE} -Djava.library.path=$<TARGET_FILE_DIR:tandem_jni>
      -cp $<TARGET_PROPERTY:tandem_jar,JAR_FILE> ${CMAKE_CURRENT_SOURCE_DIR}/ExitTest.java
      ${PROJECT_SOURCE_DIR}/examples/digits/digits_i8.tflite ${way})
  set_tests_properties(java_${way}_without_close PROPERTIES TIMEOUT 120 ENVIRONMENT
    "TANDEM_OPENCL_LIBRARY=$<TARGET_FILE:slow_stub>;TANDEM_TEST_BUSY_FILE=${CMAKE_CURRENT_BINARY_DIR}/busy-${way}")
endforeach()

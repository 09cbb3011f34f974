add_subdirectory(command)
if(TANDEM_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(operator_table)
endif()

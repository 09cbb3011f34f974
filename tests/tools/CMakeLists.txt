if(NOT TANDEM_BUILD_TOOLS)
  return()
endif()

tandem_add_test(tandem_command_tests command_test.cpp readers_test.cpp)
tandem_use_schema(tandem_command_tests)
target_link_libraries(tandem_command_tests PRIVATE tandem_command)
tandem_use_headers(tandem_command_tests stb libstb-dev)

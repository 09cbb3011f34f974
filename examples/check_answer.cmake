# Runs COMMAND, which must succeed and print something that matches ANSWER. CTest's own matching ignores the exit status.
execute_process(COMMAND ${COMMAND} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
if(NOT output MATCHES "${ANSWER}")
  message(FATAL_ERROR "The output does not match: ${ANSWER}")
endif()

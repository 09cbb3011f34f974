if(NOT TANDEM_WITH_OPENCL)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cl *.clh parameters.h)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${sources}" -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${sources} embed.cmake
  COMMENT "Embedding the OpenCL kernels"
  VERBATIM)

tandem_add_component(tandem_cl_kernels kernel_library.cpp ${embedded})
target_include_directories(tandem_cl_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

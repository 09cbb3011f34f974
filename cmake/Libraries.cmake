# Links the components into libtandem.a and libtandem.so.

# What the C++ compiler would link, and the C compiler does not.
set(TANDEM_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER TANDEM_CXX_RUNTIME INCLUDE REGEX "c\\+\\+|^m$|atomic")
list(REMOVE_DUPLICATES TANDEM_CXX_RUNTIME)
set(TANDEM_SYSTEM_LIBRARIES ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})

function(tandem_add_library kind)
  set(target tandem_${kind})
  string(TOUPPER ${kind} type)
  get_property(objects GLOBAL PROPERTY TANDEM_OBJECTS)
  add_library(${target} ${type} ${objects})
  add_library(Tandem::${kind} ALIAS ${target})
  # CMake refuses a feature of C++ in a project that enables only C.
  target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE ${TANDEM_SYSTEM_LIBRARIES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tandem EXPORT_NAME ${kind} LINKER_LANGUAGE CXX)
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT TANDEM_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

tandem_add_library(static)
foreach(library IN LISTS TANDEM_CXX_RUNTIME)
  target_link_libraries(tandem_static INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
endforeach()

tandem_add_library(shared)
tandem_link_shared(tandem_shared ${CMAKE_CURRENT_LIST_DIR}/exports.map)
# An APK holds only files whose names end in .so.
if(NOT ANDROID)
  set_target_properties(tandem_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

if(BUILD_SHARED_LIBS)
  add_library(Tandem::tandem ALIAS tandem_shared)
else()
  add_library(Tandem::tandem ALIAS tandem_static)
endif()

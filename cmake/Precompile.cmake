# Precompiles the standard headers for each large target, since parsing them is half of a build.
# Include this after every target is declared.

function(tandem_precompile_target target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set(readers 0)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    get_source_file_property(options ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    get_source_file_property(flags ${source} TARGET_DIRECTORY ${target} COMPILE_FLAGS)
    # A precompiled header holds for one set of flags.
    if(options OR flags)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    else()
      math(EXPR readers "${readers} + 1")
    endif()
  endforeach()
  if(readers LESS 5)
    return()
  endif()

  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <bit> <chrono> <cmath> <condition_variable>
    <cstring> <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span> <string> <thread> <variant> <vector>)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(tandem_gtest IN_LIST libraries)
    target_precompile_headers(${target} PRIVATE <gtest/gtest.h>)
  endif()
  # ccache needs these to recognise a precompiled header.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>" "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

function(tandem_precompile_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    tandem_precompile_target(${target})
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    tandem_precompile_folder(${subfolder})
  endforeach()
endfunction()

tandem_precompile_folder(${PROJECT_SOURCE_DIR})

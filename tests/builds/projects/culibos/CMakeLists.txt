cmake_minimum_required(VERSION 3.25)
project(culibos C)

# link(TARGET KIND ENTRY COMPILE_OPTIONS LINK_OPTIONS LIBRARY...)
function(link target kind entry compile_options link_options)
  if(kind STREQUAL SHARED)
    add_library(${target} SHARED caller.c)
  else()
    add_executable(${target} caller.c)
  endif()
  target_compile_definitions(${target} PRIVATE ENTRY=${entry})
  target_compile_options(${target} PRIVATE ${compile_options})
  target_link_options(${target} PRIVATE ${link_options})
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

# The test writes the calls.
include(links.cmake)

# Defines strew::strew (the shared library), strew::static and strew::cli (the program), and
# sets strew_STEPS_FILE to the file of named formulas.
get_filename_component(strew_STEPS_FILE
  "${CMAKE_CURRENT_LIST_DIR}/../../../share/strew/steps.txt" ABSOLUTE)

if(TARGET strew::strew)
  return()
endif()

get_filename_component(_strew_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(strew::strew SHARED IMPORTED)
set_target_properties(strew::strew PROPERTIES
  IMPORTED_LOCATION "${_strew_prefix}/lib/libstrew.so.@VERSION@"
  IMPORTED_SONAME libstrew.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_strew_prefix}/include")

add_library(strew::static STATIC IMPORTED)
set_target_properties(strew::static PROPERTIES
  IMPORTED_LOCATION "${_strew_prefix}/lib/libstrew.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_strew_prefix}/include"
  INTERFACE_LINK_LIBRARIES "m;dl;pthread")

add_executable(strew::cli IMPORTED)
set_target_properties(strew::cli PROPERTIES IMPORTED_LOCATION "${_strew_prefix}/bin/strew")

unset(_strew_prefix)

# Each *_test.c is one cmocka program, linked to the library's objects so that it reaches what is hidden.
file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
  cmake_path(GET source STEM program)
  string(REGEX REPLACE "_test$" "" subject ${program})
  add_executable(unit_${subject} ${source})
  target_link_libraries(unit_${subject} PRIVATE weir_objects PkgConfig::cmocka m)
  add_test(NAME unit.${subject} COMMAND unit_${subject})
endforeach()

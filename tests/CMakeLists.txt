# Every folder here with a CMakeLists.txt is a suite.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# A hang is a failure. A test that needs longer sets its own TIMEOUT.
file(WRITE ${PROJECT_BINARY_DIR}/CTestConfiguration.ini "TimeOut: 120\n")

# Makes a test of each test_* function in this folder's *_test.sh. The arguments are NAME=VALUE for its environment.
function(add_shell_tests)
  file(GLOB scripts CONFIGURE_DEPENDS *_test.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
  foreach(script ${scripts})
    cmake_path(GET script STEM suite)
    string(REGEX REPLACE "_test$" "" suite ${suite})
    file(STRINGS ${script} definitions REGEX "^test_[a-z0-9_]+\\(\\)")
    foreach(definition ${definitions})
      string(REGEX REPLACE "^test_([a-z0-9_]+).*" "\\1" behavior "${definition}")
      add_test(NAME ${suite}.${behavior} COMMAND ${script} $<TARGET_FILE:weir_tool> ${behavior})
      set_tests_properties(${suite}.${behavior} PROPERTIES ENVIRONMENT "${ARGN}")
    endforeach()
  endforeach()
endfunction()

file(GLOB suite_files CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite_file ${suite_files})
  cmake_path(GET suite_file PARENT_PATH suite)
  add_subdirectory(${suite})
endforeach()

# Every folder here with a CMakeLists.txt is a suite.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# A hang is a failure. A test that needs longer sets its own TIMEOUT.
file(WRITE ${PROJECT_BINARY_DIR}/CTestConfiguration.ini "TimeOut: 120\n")

file(GLOB suite_files CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite_file ${suite_files})
  cmake_path(GET suite_file PARENT_PATH suite)
  add_subdirectory(${suite})
endforeach()

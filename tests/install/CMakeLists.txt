# Weir as `cmake --install` lays it down, used from outside the tree.
add_executable(unload unload.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# A sanitized library needs its own compiler's runtime in the program.
add_shell_tests(
  BUILD_DIR=${PROJECT_BINARY_DIR}
  LIB_DIR=${CMAKE_INSTALL_LIBDIR}
  CC=${CMAKE_C_COMPILER}
  CXX=$<IF:$<STREQUAL:${CMAKE_C_COMPILER_ID},Clang>,clang++,g++>
  SANITIZE=${sanitize_flag})

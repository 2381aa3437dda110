# Starting a job: at WEIR_ROOT, through the program's own allgather, and under mpirun. These link to the library's
# objects, to see what a launch learns before any channel uses it.
add_executable(launch main.c cards.c given.c loopback.c root.c strays.c)
add_executable(attend attend.c cards.c)
foreach(program launch attend)
  target_link_libraries(${program} PRIVATE weir_objects weir_test_support)
endforeach()
foreach(group given root strays)
  add_test(NAME launch.${group} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/isolate.sh $<TARGET_FILE:launch> "${group}.*")
endforeach()

pkg_check_modules(mpi IMPORTED_TARGET ompi-c)
if(mpi_FOUND)
  add_executable(with_mpi with_mpi.c)
  target_link_libraries(with_mpi PRIVATE weir_test_support PkgConfig::mpi)
endif()

add_shell_tests(HAS_PMIX=$<AND:$<BOOL:${WEIR_PMIX}>,$<BOOL:${pmix_FOUND}>> SANITIZE=${sanitize_flag})
get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77)

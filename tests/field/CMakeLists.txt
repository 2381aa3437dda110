# Trouble that users meet on real hosts. Each source file but main.c is a group, and each group is one test.
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
include(../support/smallest_pools.cmake)
list(JOIN WEIR_SMALLEST_POOLS " " smallest_pools)

set(groups crowding death fork huge namespaces opening seccomp stop threads verdict)
list(TRANSFORM groups APPEND .c OUTPUT_VARIABLE sources)
add_executable(field main.c ${sources})
target_link_libraries(field PRIVATE weir_test_support PkgConfig::seccomp)
target_compile_definitions(field PRIVATE RELEASE_BUILD=$<CONFIG:Release> SMALLEST_POOLS="${smallest_pools}")
foreach(group ${groups})
  add_test(NAME field.${group} COMMAND field "${group}.*")
  set_tests_properties(field.${group} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

# An application under TSan, linked to this build's library: the tsan preset's is instrumented, the others' ordinary.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" WEIR_HAVE_TSAN)

set(test field.tsan_reports_only_the_planted_race)
if(WEIR_SANITIZE MATCHES address)
  add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: TSan cannot share a process with ASan.")
elseif(NOT WEIR_HAVE_TSAN)
  add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: this compiler has no TSan.")
else()
  add_executable(tsan_application tsan/application.c)
  target_compile_options(tsan_application PRIVATE -fsanitize=thread -g)
  target_link_options(tsan_application PRIVATE -fsanitize=thread)
  target_link_libraries(tsan_application PRIVATE weir::weir Threads::Threads)
  add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -DAPPLICATION=$<TARGET_FILE:tsan_application>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/tsan/check_reports.cmake)
endif()
set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")

# The cases that hold over a network as they stand.
set(over_tcp "@(crowding.*|fork.*|stop.!(a_send_is_canceled*)|threads.*|death.!(*forked_child*))")
add_test(NAME field.over_tcp COMMAND field ${over_tcp})
set_tests_properties(field.over_tcp PROPERTIES ENVIRONMENT WEIR_CHANNELS=tcp TIMEOUT 300)

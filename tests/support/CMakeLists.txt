# The harness of the black-box suites. It reaches Weir through <weir.h> and the shared library, as a user does.
add_library(weir_test_support STATIC
  check.c counters.c job.c operation.c pattern.c process.c role.c series.c settings.c streams.c suite.c waiter.c window.c)
target_include_directories(weir_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weir_test_support PUBLIC weir::weir Threads::Threads PRIVATE PkgConfig::cmocka)
target_compile_definitions(weir_test_support PUBLIC SANITIZED=$<BOOL:${WEIR_SANITIZE}>)

# Trouble that users meet between hosts, which are network namespaces here. Each group is a source file and one test.
set(groups failover finding firewalls loss mixing slow_link strays striping)
list(TRANSFORM groups APPEND .c OUTPUT_VARIABLE sources)
add_executable(hosts main.c network.c peers.c ${sources})
target_link_libraries(hosts PRIVATE weir_test_support)
foreach(group ${groups})
  add_test(NAME between_hosts.${group}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/launch/isolate.sh $<TARGET_FILE:hosts> "${group}.*")
  set_tests_properties(between_hosts.${group} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

# They measure, so they have the machine to themselves.
set_tests_properties(between_hosts.slow_link between_hosts.striping PROPERTIES RUN_SERIAL ON)

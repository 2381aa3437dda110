# Clients and servers. Each group is one test.
add_library(service_parties STATIC parties.c)
target_link_libraries(service_parties PUBLIC weir_test_support)

set(groups churn closing connecting events evict guest keys load refusals)
list(TRANSFORM groups APPEND .c OUTPUT_VARIABLE sources)
add_executable(service main.c ${sources})
target_link_libraries(service PRIVATE service_parties)
foreach(group ${groups})
  # These listen on every interface, or call a port that has been given up, so they get a network of their own.
  set(isolate "")
  if(group STREQUAL keys)
    set(isolate ${PROJECT_SOURCE_DIR}/tests/launch/isolate.sh)
  endif()
  add_test(NAME service.${group} COMMAND ${isolate} $<TARGET_FILE:service> "${group}.*")
  set_tests_properties(service.${group} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# This one links to the library's objects, to skip ahead to where tens of thousands of clients would lead.
add_executable(service_limits limits.c)
target_link_libraries(service_limits PRIVATE weir_objects service_parties)
add_test(NAME service.limits COMMAND service_limits)

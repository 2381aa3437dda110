# Tests that need an RDMA device. All have the label rdma, and `./dev rdma` runs them. `./dev test` runs those that also
# have rdma-sample: emulation is slow, so each preset takes its own share.
if(NOT has_ib)
  return()
endif()

if(WEIR_SANITIZE MATCHES thread)
  set(preset tsan)
elseif(WEIR_SANITIZE)
  set(preset asan)
else()
  string(TOLOWER "${CMAKE_BUILD_TYPE}" preset)
endif()

# NEEDS is a word for needs.sh, SAMPLE the presets whose sample has the test, COUNTS a list for EXPECT_COUNTERS.
function(add_rdma_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SERIAL NEEDS "COMMAND;SETTINGS;COUNTS;SAMPLE")
  if(NOT arg_NEEDS)
    set(arg_NEEDS device)
  endif()
  set(labels rdma)
  if(preset IN_LIST arg_SAMPLE)
    list(APPEND labels rdma-sample)
  endif()
  list(TRANSFORM arg_COUNTS REPLACE "^(!?)(.+)" "\\1ib.\\2")
  list(JOIN arg_COUNTS " " counts)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/needs.sh ${arg_NEEDS} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" ENVIRONMENT "${arg_SETTINGS};EXPECT_COUNTERS=${counts}"
    RUN_SERIAL ${arg_SERIAL} SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

# Scenarios. They link to the library's objects, to stand between it and rdma-core.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(rdma_scenarios ${sources})
target_link_libraries(rdma_scenarios PRIVATE weir_objects weir_test_support)
target_link_options(rdma_scenarios PRIVATE
  LINKER:--wrap=read,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=mmap)

# A group that changes the rails, or reads their counters, is SERIAL.
function(add_rdma_group group)
  add_rdma_test(rdma.${group} COMMAND $<TARGET_FILE:rdma_scenarios> "${group}.*" ${ARGN})
endfunction()

add_rdma_group(building SAMPLE release)
add_rdma_group(connecting SERIAL SAMPLE release)
add_rdma_group(cost SERIAL SAMPLE release)
add_rdma_group(devices SAMPLE release)
add_rdma_group(events SERIAL SAMPLE release)
add_rdma_group(faults SAMPLE release)
add_rdma_group(forks SAMPLE release)
add_rdma_group(gids SERIAL SAMPLE release)
add_rdma_group(memory SAMPLE release)
add_rdma_group(peers SAMPLE release)
add_rdma_group(ports SERIAL SAMPLE release)
add_rdma_group(rings SERIAL SAMPLE release)
add_rdma_group(routes SERIAL SAMPLE release)
add_rdma_group(setbacks SERIAL SAMPLE asan)

# For the sanitizers' samples: the scenarios in which a link dies while threads use it.
string(JOIN | dying_links ports.streams_move_to_* peers.*stopped_before_a_read faults.*receive_that_ends_in_error
  events.*of_the_device)
add_rdma_test(rdma.dying_links COMMAND $<TARGET_FILE:rdma_scenarios> "@(${dying_links})" SERIAL SAMPLE asan tsan)

include(matrix.cmake)

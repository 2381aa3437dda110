# One suite for every channel, run under several configurations.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE weir_test_support)

# The remaining arguments are settings.
function(add_conformance target configuration pattern)
  add_test(NAME conformance.${target}.${configuration} COMMAND conformance ${target} ${pattern})
  set_tests_properties(conformance.${target}.${configuration} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 300)
endfunction()

include(../support/smallest_pools.cmake)
set(most "!(ratio.*)")

foreach(channel self sm)
  add_conformance(${channel} default ${most})
  add_conformance(${channel} no_progress_threads ${most} WEIR_PROGRESS_THREADS=0)
  add_conformance(${channel} no_membarrier ${most} WEIR_MEMBARRIER=off)
  add_conformance(${channel} smallest_pools ${most} ${WEIR_SMALLEST_POOLS})
  add_conformance(${channel} ratio "ratio.*")
endforeach()

add_conformance(sm pipeline ${most} WEIR_SM_COPY=pipeline)
add_conformance(sm attach ${most} WEIR_SM_COPY=attach WEIR_SM_PTRACER=on)
add_conformance(sm no_rings ${most} WEIR_SM_RINGS=0 WEIR_SM_FIFOS=2)
add_conformance(sm pipeline_ratio "ratio.*" WEIR_SM_COPY=pipeline)
add_conformance(sm-in-one-process default ${most})

add_conformance(tcp default ${most})
add_conformance(tcp no_progress_threads ${most} WEIR_PROGRESS_THREADS=0)
add_conformance(tcp smallest_pools ${most} ${WEIR_SMALLEST_POOLS})
add_conformance(tcp ratio "ratio.*")
add_conformance(tcp-in-one-process default ${most})
add_conformance(mixed default ${most})

# They measure, so they have the machine to themselves.
set_tests_properties(conformance.self.ratio conformance.sm.ratio conformance.sm.pipeline_ratio conformance.tcp.ratio
  PROPERTIES RUN_SERIAL ON)

# The conformance and stress suites over ib. COUNTS names the counters that must move, and with ! those that must not.
include(../support/smallest_pools.cmake)

set(oob SETTINGS WEIR_IB_CONNECT=oob COUNTS paths_by_oob !paths_by_rdmacm)
set(rdmacm SETTINGS WEIR_IB_CONNECT=rdmacm COUNTS paths_by_rdmacm !paths_by_oob)
set(own_queues SETTINGS WEIR_IB_RECEIVE_QUEUES=P,256,32:P,8448,16:P,65536,4 COUNTS own_receives !shared_receives)
set(shared_queues SETTINGS WEIR_IB_RECEIVE_QUEUES=S,256,64:S,8448,32:S,65536,8 COUNTS shared_receives !own_receives)
set(least_own_queues SETTINGS WEIR_IB_RECEIVE_QUEUES=P,128,1:P,4096,1 COUNTS own_receives credit_waits credit_messages)
set(least_shared_queues SETTINGS WEIR_IB_RECEIVE_QUEUES=S,128,1:S,4096,1
  COUNTS shared_receives !own_receives credit_waits)
# A ring opens only while a thread polls and none sleeps. Under emulation a waiter soon sleeps, unless it never may.
set(rings SETTINGS WEIR_IB_EAGER_RDMA=on WEIR_IB_EAGER_THRESHOLD=2 COUNTS rings_opened ring_writes)
set(no_rings SETTINGS WEIR_IB_EAGER_RDMA=off WEIR_IB_EAGER_THRESHOLD=2 COUNTS !rings_opened !ring_writes)
set(polling SETTINGS WEIR_WAIT_SPIN=forever)
set(lane_pairs SETTINGS WEIR_IB_LANE_QPS=4)
set(one_rail NEEDS one-rail)

function(add_ib_conformance target configuration pattern)
  add_rdma_test(conformance.${target}.${configuration} COMMAND $<TARGET_FILE:conformance> ${target} ${pattern}
    COUNTS sends ${ARGN})
endfunction()

if(WEIR_SANITIZE)
  set(messages 120)
else()
  set(messages 400)
endif()

function(add_ib_stress name workload)
  add_rdma_test(stress.ib_${name} COMMAND $<TARGET_FILE:stress> ${workload} --timeout=600 --messages=${messages}
    --size-bits=18 --threads=2 ${ARGN} SETTINGS WEIR_CHANNELS=ib COUNTS sends)
endfunction()

set(most "!(ratio.*)")
set(streams "@(sizes.!(*no_eager*|*different_limits)|order.*|cancel.*in_flight|close.*)")
set(awake "@(sizes.*|order.*|matching.*|truncation.*|lanes.*|flow.*)")

add_ib_conformance(ib default ${most} COUNTS reads SAMPLE release)
add_ib_conformance(ib oob_own_queues_rings ${most} ${oob} ${own_queues} ${rings} ${one_rail} COUNTS rings_closed)
add_ib_conformance(ib rdmacm_shared_queues_no_rings ${most} ${rdmacm} ${shared_queues} ${no_rings})
add_ib_conformance(ib least_credits ${most} ${least_own_queues} ${one_rail})
add_ib_conformance(ib least_shared_queues ${most} ${least_shared_queues} ${one_rail})
add_ib_conformance(ib lane_pairs ${most} ${lane_pairs})
add_ib_conformance(ib polling ${awake} ${rings} ${polling})
add_ib_conformance(ib no_progress_threads ${most} SETTINGS WEIR_PROGRESS_THREADS=0)
add_ib_conformance(ib smallest_pools ${most} SETTINGS ${WEIR_SMALLEST_POOLS})
add_ib_conformance(ib-in-one-process default ${most} COUNTS reads)
add_ib_conformance(ib ratio "ratio.*" SERIAL COUNTS reads)

# Slices of the above, for the samples.
add_ib_conformance(ib streams_oob_least_credits ${streams} ${oob} ${least_own_queues} ${one_rail} SAMPLE release)
add_ib_conformance(ib order_by_ring "order.*" ${oob} ${own_queues} ${rings} ${polling} ${one_rail} SAMPLE release)
add_ib_conformance(ib-in-one-process ends "@(cancel.*in_flight|close.*mid_transfer*)" ${one_rail} COUNTS reads
  SAMPLE tsan)

set(everywhere SAMPLE release asan tsan)
add_ib_stress(oob_own_queues_rings bursts --cancels ${oob} ${own_queues} ${rings} ${polling} ${one_rail} ${everywhere})
add_ib_stress(rdmacm_shared_queues_no_rings bursts --cancels ${rdmacm} ${shared_queues} ${no_rings} ${polling}
  COUNTS reads ${everywhere})
add_ib_stress(least_credits bursts --cancels --shared-lanes ${least_own_queues} ${everywhere})
add_ib_stress(smallest_buffers bursts --size-bits=11 --messages=150 ${one_rail}
  SETTINGS WEIR_IB_RECEIVE_QUEUES=P,64,1 COUNTS own_receives credit_waits credit_messages SAMPLE release)
add_ib_stress(lane_pairs bursts --cancels --threads=8 --processes=2 --messages=60 ${lane_pairs} ${everywhere})
add_ib_stress(in_one_process bursts --cancels --shared-lanes --in-one-process --processes=2 ${everywhere})
add_ib_stress(without_progress_threads bursts --cancels SETTINGS WEIR_PROGRESS_THREADS=0 WEIR_SLICE_SIZE=16k
  SAMPLE release)
add_ib_stress(pool_of_sleepers pool SETTINGS WEIR_WAIT_SPIN=0 WEIR_PROGRESS_SPIN=0 COUNTS wakeups ${everywhere})
add_ib_stress(sixteen_ranks_on_least_shared_queues pool --processes=16 --threads=1 --messages=60 --size-bits=14
  ${least_shared_queues} ${one_rail} SAMPLE release)

#!/usr/bin/env bash
# Lays out the virtual machine's devices afresh: rxe0 and rxe1, on subnets that do not reach each other.
set -euo pipefail

if [[ ! -e /run/job/checkout || -z ${IS_EMULATED-} ]]; then
    echo "rails.sh: this is only for the virtual machine of vm.sh" >&2
    exit 2
fi
for device in /sys/class/infiniband/*; do
    [[ ! -e $device ]] || echo "link delete ${device##*/}"
done | rdma -b -
{
    echo "link set lo up"
    for n in 0 1; do
        [[ ! -e /sys/class/net/rail$n ]] || echo "link delete rail$n"
        echo "link add rail$n mtu 9000 type dummy"
        echo "address add 10.77.$n.1/24 dev rail$n"
        echo "link set rail$n up"
    done
} | ip -batch -
printf 'link add rxe%d type rxe netdev rail%d\n' 0 0 1 1 | rdma -b -

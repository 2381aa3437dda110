#!/usr/bin/env bash
# Runs a test if this host has what it needs, and otherwise says that it is skipped.
#
#   needs.sh device COMMAND...    an active InfiniBand or RoCE port
#   needs.sh one-rail COMMAND...  the same, and Weir may use only the first
#   needs.sh vm COMMAND...        the two rails of vm.sh
set -euo pipefail

skip() {
    echo "Skipped: $*"
    exit 77
}

# A container may show devices that it cannot open. iWARP's, which are no "CA", do not lead back to their own host.
find_port() {
    local folder device
    for folder in /sys/class/infiniband/*/ports/*; do
        device=${folder%/ports/*}
        [[ -d /dev/infiniband && -e $folder && $(<"$device/node_type") == *CA && $(<"$folder/state") == *ACTIVE ]] ||
            continue
        port=${device##*/}:${folder##*/}
        return
    done
    skip "this host has no active RDMA port; ./dev test brings a virtual machine that has."
}

case $1 in
device) find_port ;;
one-rail) find_port && export WEIR_IB_DEVICES=$port ;;
vm) [[ -n ${IS_EMULATED-} ]] || skip "this runs only under tests/rdma/vm.sh." ;;
*) echo "needs.sh: no such need: $1" >&2 && exit 2 ;;
esac
# Under a sanitizer and emulation, laying a link may take several seconds.
[[ -z ${IS_EMULATED-} ]] || export WEIR_CONNECT_TIMEOUT=${WEIR_CONNECT_TIMEOUT:-60s}
exec "${@:2}"

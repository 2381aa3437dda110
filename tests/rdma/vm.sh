#!/usr/bin/env bash
# Runs a command on a real verbs stack where the host has no RDMA device: the distribution's kernel, with Soft-RoCE,
# under QEMU's software emulation. It needs no privilege.
set -euo pipefail

readonly usage='usage: tests/rdma/vm.sh COMMAND [ARGUMENT...]

Exits with the status of the command, which runs as root for at most VM_TIMEOUT seconds (1800). The guest has rxe0
(10.77.0.1), rxe1 (10.77.1.1) and no network card. It can write to the checkout and to a /tmp of its own, and can read
the rest of the files of this host. Variables named WEIR_* and *SAN_OPTIONS go with it.'

# The second line is for speed: with fixed addresses, QEMU translates a library once and not for each process.
readonly boot_options=(console=ttyS0 loglevel=4 panic=-1 tsc=reliable nowatchdog cryptomgr.notests
    norandmaps mitigations=off init_on_alloc=0 hardened_usercopy=off lsm=capability cgroup_disable=memory)

here=$(dirname "$(readlink -f "$0")")
checkout=$(readlink -f "$here/../..")

if (($# == 0)); then
    echo "$usage" >&2
    exit 2
fi
image=$("$here/vm_image.sh")
job=$(mktemp -d)
guest=
trap '[[ -z $guest ]] || kill "$guest"; rm -rf "$job"' EXIT

printf %s "$checkout" >"$job/checkout"
# hwloc's plug-ins bring dozens of libraries, which are slow to load in the guest.
{
    for name in $(compgen -e); do
        [[ $name != WEIR_* && $name != *SAN_OPTIONS ]] || declare -p "$name"
    done
    echo 'export HOME=/tmp IS_EMULATED=1 HWLOC_PLUGINS_PATH=/nowhere'
    printf 'export PATH=%q RAILS_SCRIPT=%q\n' "$PATH:/usr/sbin:/sbin" "$here/rails.sh"
    # shellcheck disable=SC2016
    printf 'ulimit -l unlimited && ulimit -n 8192 && "$RAILS_SCRIPT" && cd %q &&' "$(pwd -P)"
    printf ' %q' "$@"
} >"$job/command"

# QEMU reads two commas as one.
share() { echo "local,mount_tag=$1,path=${2//,/,,},security_model=none,multidevs=remap"; }

timeout --foreground "${VM_TIMEOUT:-1800}" qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2 -m 4G \
    -nodefaults -nic none -display none -serial stdio -no-reboot -kernel "$image/kernel" -initrd "$image/initrd" \
    -append "${boot_options[*]}" \
    -virtfs "$(share host /),readonly=on" -virtfs "$(share job "$job")" -virtfs "$(share checkout "$checkout")" \
    </dev/null &
guest=$!
wait "$guest" || true
guest=
if [[ ! -s $job/status ]]; then
    echo "vm.sh: the guest stopped, or ran out of time, before the command ended" >&2
    exit 1
fi
exit "$(<"$job/status")"

#!/usr/bin/env bash
# Runs a command where it has a network of its own, with only loopback, and where whatever it starts ends with it.
set -euo pipefail

options=(--net --mount --pid --fork --mount-proc --kill-child)
((EUID == 0)) || options+=(--map-root-user)
if ! unshare "${options[@]}" true; then
    echo "Skipped: this host refuses namespaces."
    exit 77
fi
# The shell stays, as process 1, to reap orphans. /run is where `ip netns` keeps its names.
PATH=$PATH:/usr/sbin:/sbin IS_ISOLATED=1 exec unshare "${options[@]}" \
    bash -c 'mount -t tmpfs run /run && ip link set lo up && "$@"; exit' isolated "$@"

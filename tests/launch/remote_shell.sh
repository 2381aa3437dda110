#!/usr/bin/env bash
# Stands in for ssh under mpirun: runs a command line on one of the test's own hosts.
exec ip netns exec "$1" unshare --uts sh -c "hostname $1 && ${*:2}"

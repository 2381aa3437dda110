#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the virtual machine: mounts the host's files, runs the job among them, and turns the power off.
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done

share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

share host /host ro,cache=loose
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
for folder in dev/shm tmp run; do mount -t tmpfs tmpfs "/host/$folder"; done
share job /host/run/job rw
share checkout "/host$(cat /host/run/job/checkout)" cache=loose

# Each process would otherwise spend a good part of a second on loading every provider.
mount -t tmpfs tmpfs /host/etc/libibverbs.d
echo driver rxe >/host/etc/libibverbs.d/rxe.driver

stty -opost
status=0
chroot /host /bin/bash /run/job/command </host/dev/null || status=$?
echo $status >/host/run/job/status
sync
stty -opost # Setting the line waits until all output has left.
echo 0 >/host/proc/sys/kernel/printk
poweroff -f

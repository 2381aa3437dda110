#!/usr/bin/env bash
# Prints the folder that holds the virtual machine's kernel and initrd. Unless build/ has them, it first makes them from
# the distribution's kernel package, which it unpacks and does not install.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

here=$(dirname "$(readlink -f "$0")")
cache=$(readlink -f "$here/../..")/build/vm
image=$cache/$(cat "$here/vm_image.sh" "$here/vm_init.sh" | sha256sum | head -c 12)

die() {
    echo "vm_image.sh: $*" >&2
    exit 1
}

# Debian's name for its current kernel, then Ubuntu's.
kernel_packages() {
    local current
    for current in linux-image-amd64 linux-image-generic; do
        apt-cache depends --important "$current" 2>/dev/null | grep -oE 'linux-(image|modules-extra)-[0-9]\S*' && return
    done
}

unpack_kernel() {
    local packages package
    mapfile -t packages < <(kernel_packages)
    ((${#packages[@]})) || die "apt knows of no kernel for x86-64; run apt-get update"
    mapfile -t -O "${#packages[@]}" packages < <(apt-cache depends "${packages[@]}" |
        grep -oP 'Depends: \Klinux-(modules|binary)-[0-9]\S*')
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}" ||
        die "cannot download ${packages[*]}; run apt-get update"
    for package in ./*.deb; do dpkg -x "$package" unpacked; done
    [[ -e unpacked/lib ]] || ln -s usr/lib unpacked/lib
}

# Numbered in the order in which they must be loaded.
gather_modules() {
    local version=$1 module count=100
    local wanted=(virtio_pci 9pnet_virtio 9p dummy rdma_rxe rdma_ucm)
    depmod -b unpacked "$version"
    # Older kernels load one of these on demand for rdma_rxe, and newer ones have none.
    for module in crc32_generic crc32c_generic; do
        ! modinfo -b unpacked -k "$version" "$module" &>/dev/null || wanted=("$module" "${wanted[@]}")
    done
    modprobe -d unpacked -S "$version" -C /dev/null -a --show-depends "${wanted[@]}" >order
    grep -oP '^insmod .*/\Kunpacked/\S+' order | awk '!seen[$0]++' | while read -r module; do
        case $module in
        *.xz) busybox xzcat "$module" ;;
        *.zst) zstd -dc "$module" ;;
        *) cat "$module" ;;
        esac >"root/modules/$((count++)).ko"
    done
}

make_image() {
    local kernel
    unpack_kernel
    kernel=$(echo unpacked/boot/vmlinuz-*)
    mkdir -p root/{bin,modules,host} image
    gather_modules "${kernel#*vmlinuz-}"
    cp "$(command -v busybox)" root/bin/
    cp "$here/vm_init.sh" root/init
    (cd root && find . | cpio --quiet -o -H newc -R 0:0) >image/initrd
    cp "$kernel" image/kernel
    mv image "$image"
}

for program in qemu-system-x86_64 busybox cpio depmod rdma; do
    command -v "$program" >/dev/null || die "there is no $program; ./dev test installs what is needed"
done
mkdir -p "$cache"
exec {lock}>"$cache/lock"
flock "$lock"
if [[ ! -d $image ]]; then
    work=$(mktemp -d "$cache/work.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    make_image >&2
fi
echo "$image"

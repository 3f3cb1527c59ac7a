#!/usr/bin/busybox sh
# The guest's process 1. It would take over any other machine, so it needs a marker from the kernel's command line.
if [ $$ != 1 ] || [ "$QUORATE_GUEST" != yes ]; then
    echo "this runs only as the init of Quorate's QEMU guest" >&2
    exit 1
fi
set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin

mkdir -p /proc /sys /run /tmp /var/log
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mount -t devtmpfs devtmpfs /dev
mount --make-rshared /
busybox --install -s /usr/bin
/usr/sbin/modprobe -a virtio_pci virtio_blk virtio_net overlay br_netfilter veth nf_conntrack

hostname "$NODE"
ip link set lo up
ip address add "$ADDRESS" dev eth0
ip link set eth0 up
ip route add default via "$GATEWAY"
echo 1 >/proc/sys/net/ipv4/ip_forward

# Logs to a serial port. The guest ends with the first daemon that does.
daemon() {
    port=$1
    shift
    { "$@" 2>&1 | cat >"/dev/$port"; reboot -f; } &
}

daemon ttyS1 containerd
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
# Importing real layers takes minutes under emulation. Each stub holds only the path of its image's files.
ctr --namespace k8s.io images import /images/stubs.tar
for pointer in /var/lib/containerd/*.overlayfs/snapshots/*/fs/files; do
    mount --bind "$(cat "$pointer")" "${pointer%/*}"
done

daemon ttyS2 kubelet --config /etc/kubernetes/kubelet.json --kubeconfig /etc/kubernetes/kubeconfig
daemon ttyS3 kube-proxy --cluster-cidr "$PODS" --kubeconfig /etc/kubernetes/kubeconfig
wait

#!/bin/bash
# Prints the folder that holds the tiny guest (vmlinuz, initrd.gz, base.qcow2), building it if need be.
# The guest is Debian's cloud kernel and BusyBox; docs/testbed.md says what it does. Needs no root.
# With --agent, it is a second guest that also runs the QEMU guest agent.
# `vclab demo` embeds this file, so it must not refer to any other in the repository.
set -euo pipefail

die() { echo "build the tiny guest: $*" >&2; exit 1; }

case $* in
  '') variant= ;;
  --agent) variant=-agent ;;
  *) die "the only option is --agent, not: $*" ;;
esac

cache=${XDG_CACHE_HOME:-${HOME:?set HOME or XDG_CACHE_HOME}/.cache}/vclab
guest=$cache/guest-$(sha256sum <"$0" | cut -c1-12)$variant

# In load order. In this kernel virtio depends on virtio_ring, not the other way round.
early="virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk failover net_failover virtio_net"
late="button evdev cdrom isofs"
xen="xen-blkfront xen-netfront"

unpack_kernel() {
  local package
  package=$(apt-cache depends linux-image-cloud-amd64 2>/dev/null | awk '/Depends: linux-image/ {print $2}') || :
  [ -n "$package" ] || die "apt does not know linux-image-cloud-amd64; run 'apt-get update' as root, on amd64 Debian"
  echo "Building the tiny guest from $package (once)" >&2
  apt-get download -qq "$package" 2>apt.log || die "download $package: $(cat apt.log); try 'apt-get update' as root"
  dpkg-deb -x linux-image-*.deb kernel
  cp kernel/boot/vmlinuz-* out/vmlinuz
}

add_programs() {
  local applet
  cp "$(command -v busybox)" root/bin/busybox
  for applet in $(busybox --list); do
    [ "$applet" = busybox ] || ln -s busybox "root/bin/$applet"
  done
  # shellcheck disable=SC2086 # lists of words
  add_modules $early $late $xen
}

add_modules() {
  local module
  for module; do
    find kernel -name "$module.ko" -exec cp {} root/mod/ \; -o -name "$module.ko.xz" -exec cp {} root/mod/ \;
  done
  find root/mod -name '*.xz' -exec busybox unxz {} +
}

add_scripts() {
  cat >root/init <<END
#!/bin/sh
export PATH=/bin
mount -t devtmpfs dev /dev
for module in $early; do insmod /mod/\$module.ko; done
mount -t proc proc /proc
mount -t sysfs sys /sys
console=ttyS0
if [ -e /sys/hypervisor/type ]; then
  console=hvc0
  for module in $xen; do insmod /mod/\$module.ko; done
  # The disks answer to the same names everywhere.
  ln -s xvda /dev/vda
  ln -s xvdb /dev/vdb
fi
# All its work comes before READY, so that a benchmark that stops there has timed all of it.
configure </dev/null >/run/configure.log 2>&1
echo READY
# The screen's shell starts at the first Enter, so it costs a boot nothing.
[ \$console = hvc0 ] || while [ -c /dev/tty1 ]; do
  printf '\\033[H\\033[JPress Enter for a shell.' && read -r _ && setsid -c sh || sleep 1
done <>/dev/tty1 >&0 2>&0 &
while :; do setsid sh -c "exec sh </dev/\$console >/dev/\$console 2>&1"; done
END

  cat >root/bin/configure <<'END'
#!/bin/sh
insmod /mod/button.ko
insmod /mod/evdev.ko
acpid -f -l /dev/null &

ip link set lo up
if [ -b /dev/vdb ]; then
  insmod /mod/cdrom.ko
  insmod /mod/isofs.ko
  if mount -t iso9660 -o ro /dev/vdb /seed; then
    read -r meta </seed/meta-data
    read -r network </seed/network-config
  fi
fi
case $meta in *'"local-hostname":"'*)
  name=${meta#*'"local-hostname":"'}
  echo "${name%%'"'*}" >/proc/sys/kernel/hostname ;;
esac

leasing=
for path in /sys/class/net/eth*; do
  [ -e "$path" ] || continue
  nic=${path##*/}
  read -r mac <"$path/address"
  ip link set "$nic" up
  # A NIC's entry is the text around its MAC address, from one "nicN" key to the next.
  entry='"dhcp4":true'
  case $network in *"$mac"*)
    before=${network%%"$mac"*} after=${network#*"$mac"}
    entry=${before##*'"nic'}${after%%'"nic'*} ;;
  esac
  case $entry in *'"addresses":['*)
    list=${entry#*'"addresses":['}
    list=${list%%]*}
    for address in ${list//[\",]/ }; do ip addr add "$address" dev "$nic"; done ;;
  esac
  case $entry in *'"dhcp4":true'*) leasing="$leasing $nic" ;; esac
done
{
  # Each returns on the first lease or after 8 s, and carries on as a daemon.
  for nic in $leasing; do udhcpc -i "$nic" -b -t 8 -T 1 -A 10 -s /bin/lease & done
  wait
  : >/run/configured
} &
END

  cat >root/bin/lease <<'END'
#!/bin/sh
[ "$1" = bound ] || exit 0
ip addr add "$ip/$mask" dev "$interface"
[ -z "$router" ] || ip route add default via "${router%% *}" dev "$interface"
for server in $dns; do echo "nameserver $server"; done >>/etc/resolv.conf
END

  cat >root/etc/acpi/PWRF/00000080 <<'END'
#!/bin/sh
[ -e /ignore-power-button ] || grep -qw ignore_power_button /proc/cmdline || poweroff -f
END
  echo 'root:x:0:0::/:/bin/sh' >root/etc/passwd
  chmod +x root/init root/bin/{configure,lease} root/etc/acpi/PWRF/00000080
  # Xen has no power button: the kernel runs this.
  printf '#!/bin/sh\nPATH=/bin exec /etc/acpi/PWRF/00000080\n' >root/sbin/poweroff
  chmod +x root/sbin/poweroff
}

# add_agent unpacks Debian's package rather than install it, which would start a service on this machine.
add_agent() {
  local libraries
  apt-get download -qq qemu-guest-agent 2>apt.log || die "download qemu-guest-agent: $(cat apt.log); try 'apt-get update' as root"
  dpkg-deb -x qemu-guest-agent_*.deb agent
  cp agent/usr/sbin/qemu-ga root/bin/
  # QEMU needs the same libraries, so a machine that can run the guest has them.
  libraries=$(ldd root/bin/qemu-ga)
  [[ $libraries != *'not found'* ]] || die "the agent lacks libraries; install the Debian package qemu-system-x86"
  grep -o '/[^ ]*' <<<"$libraries" | xargs cp -L --parents -t root
  # The agent runs these two by their full paths.
  ln -s ../bin/busybox root/sbin/hwclock
  cp root/etc/acpi/PWRF/00000080 root/sbin/shutdown
  add_modules virtio_console
  cat >>root/bin/configure <<'END'

insmod /mod/virtio_console.ko
{
  # With no udev, the port has only its kernel name.
  until [ -c /dev/vport*p1 ]; do sleep 0.1; done
  exec qemu-ga --path /dev/vport*p1 --statedir /run
} &
END
}

build() {
  command -v apt-get >/dev/null || die "its kernel comes from a Debian package, and apt-get is missing"
  command -v cpio >/dev/null || die "install the Debian package cpio"
  command -v qemu-img >/dev/null || die "install the Debian package qemu-utils"
  # The plain busybox package needs a C library, which the guest lacks.
  if ! command -v busybox >/dev/null || ldd "$(command -v busybox)" >/dev/null 2>&1; then
    die "install the Debian package busybox-static"
  fi
  # The lock is held, so anything here was left by a build that was killed.
  rm -rf "$cache/build"
  trap 'rm -rf "$cache/build"' EXIT
  mkdir -p "$cache"/build/{out,root/{bin,dev,etc/acpi/PWRF,mnt,mod,proc,run,sbin,seed,sys,tmp,var/run}}
  cd "$cache/build"
  unpack_kernel
  add_programs
  add_scripts
  [ -z "$variant" ] || add_agent
  (cd root && find . | cpio -o -H newc -R 0:0 --quiet | gzip -1) >out/initrd.gz
  qemu-img create -q -f qcow2 out/base.qcow2 64M
  mv -T out "$guest"
}

if [ ! -d "$guest" ]; then
  mkdir -p "$cache"
  exec 9>"$cache/guest.lock"
  flock 9
  [ -d "$guest" ] || build
fi
echo "$guest"

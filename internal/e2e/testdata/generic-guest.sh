#!/bin/bash
# Prints a folder with the tiny guest of $1 on Debian's generic kernel, which has drivers for SATA
# and for real network cards. In the guest, `drivers` loads them.
set -euo pipefail

tiny=$1
guest=$tiny-generic-$(sha256sum <"$0" | cut -c1-8)

# add_module copies a module after those that it needs, and lists it in that order.
add_module() {
  local file need
  [ ! -e "root/mod/$1.ko" ] || return 0
  file=$(find kernel -name "${1//[-_]/[-_]}.ko*")
  [ -n "$file" ] || return 0 # built in
  if [[ $file == *.xz ]]; then busybox xzcat "$file"; else cat "$file"; fi >"root/mod/$1.ko"
  for need in $(tr '\0' '\n' <"root/mod/$1.ko" | sed -n 's/^depends=//p' | tr , ' '); do add_module "$need"; done
  echo "insmod /mod/$1.ko 2>/dev/null" >>root/bin/drivers
}

build() {
  local module
  work=$(mktemp -d "$guest.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir out root
  apt-get download -qq "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')"
  dpkg-deb -x linux-image-*.deb kernel
  cp kernel/boot/vmlinuz-* out/vmlinuz
  gzip -dc "$tiny/initrd.gz" | cpio -i --quiet -D root
  mv root/mod cloud
  mkdir root/mod
  echo '#!/bin/sh' >root/bin/drivers
  for module in cloud/*.ko crct10dif_generic crc64_rocksoft_generic efivarfs ahci ata_piix sd_mod sr_mod e1000e e1000 8139cp; do
    add_module "$(basename "$module" .ko)"
  done
  echo 'exit 0' >>root/bin/drivers
  chmod +x root/bin/drivers
  (cd root && find . | cpio -o -H newc -R 0:0 --quiet | gzip -1) >out/initrd.gz
  mv -T out "$guest"
}

exec 9>"$guest.lock"
flock 9
[ -d "$guest" ] || build >&2
echo "$guest"

# Runs as root in a throw-away copy of a machine, and takes away all that makes it one seat's.
# SEAT_USER is the seat's account. The copy's plug is pulled afterwards, since a shutdown would write more.
set -eu
PATH=$PATH:/usr/sbin:/sbin
fail() { echo "$*" >&2; exit 1; }
for program in cloud-init fstrim fsfreeze; do
  command -v $program >/dev/null || fail "it has no $program"
done
if command -v systemctl >/dev/null; then
  timeout 300 systemctl is-system-running --wait >/dev/null 2>&1 || [ $? != 124 ] || fail "it did not finish booting"
fi
home=$(getent passwd "$SEAT_USER" | cut -d: -f6)
homes=$(cut -d: -f6 /etc/passwd | sort -u)
mounts=$(awk '$3 ~ /^(ext[234]|xfs|btrfs|f2fs)$/ && $4 ~ /^rw/ && !seen[$1]++ { print $2 }' /proc/mounts)
awk '$2 == "/" && $3 ~ /^(ext[234]|xfs|btrfs|f2fs)$/ { ok = 1 } END { exit !ok }' /proc/mounts || fail "its root file system cannot be trimmed"

# Swap holds whatever was once in memory.
for swap in $(awk 'NR > 1 && $1 !~ /zram/ { print $1 }' /proc/swaps); do
  uuid=$(blkid -p -s UUID -o value "$swap") label=$(blkid -p -s LABEL -o value "$swap")
  swapoff "$swap"
  shred -n 0 -z "$swap"
  mkswap -U "$uuid" -L "$label" "$swap" >/dev/null 2>&1
done

# The agent logs each call, and would block on a logger that was only stopped.
spared=" 1 " pid=$$
if command -v systemctl >/dev/null; then
  mkdir -p /run/systemd/journald.conf.d
  printf '[Journal]\nStorage=volatile\n' >/run/systemd/journald.conf.d/zz-vclab.conf
  systemctl restart systemd-journald
  spared="$spared$(systemctl show -p MainPID systemd-journald | cut -d= -f2) "
else
  pkill -KILL syslog || :
fi

# Nothing may write again what is removed. Only this script's ancestors, and what carries its output, go on.
for file in $(grep -ls SEAT_USER= /proc/[0-9]*/environ); do
  file=${file#/proc/}
  spared="$spared${file%/*} "
done
while [ "$pid" -gt 1 ]; do
  spared="$spared$pid " pid=$(awk '/^PPid:/ { print $2 }' "/proc/$pid/status")
done
for process in /proc/[0-9]*; do
  case $spared in *" ${process#/proc/} "*) continue ;; esac
  [ ! -e "$process/exe" ] || kill -STOP "${process#/proc/}" 2>/dev/null || :
done

# A file that is still open keeps its blocks when it is unlinked, but not when it is emptied.
empty() { find "$@" -xdev -type f -links 1 -exec truncate -c -s 0 {} +; }
erase() {
  for path; do
    [ -e "$path" ] || [ -L "$path" ] || continue
    empty "$path"
    rm -rf "$path"
  done
}

for shadow in /etc/shadow /etc/shadow-; do
  [ ! -f $shadow ] || {
    locked=$(awk -F: -v OFS=: '$1 == ENVIRON["SEAT_USER"] { $2 = "!" } 1' $shadow)
    printf '%s\n' "$locked" >$shadow
  }
done
for dir in $homes; do
  erase "$dir"/.ssh/authorized_keys* "$dir"/.*_history "$dir"/.lesshst "$dir"/.viminfo "$dir"/.local/share/fish/fish_history
done
[ -z "$home" ] || erase "$home"/.ssh/id_* "$home"/.ssh/known_hosts* "$home"/.local/share/keyrings
erase /etc/ssh/ssh_host_* /var/backups/shadow.bak*
for path in /var/lib/cloud/*; do
  case $path in */scripts | */seed | */handlers) ;; *) erase "$path" ;; esac
done
erase /etc/netplan/50-cloud-init.yaml /etc/network/interfaces.d/50-cloud-init* /etc/systemd/network/10-cloud-init-* \
  /etc/NetworkManager/system-connections/cloud-init-* /etc/udev/rules.d/70-persistent-net.rules \
  /var/lib/dhcp/*.leases /var/lib/dhclient/* /var/lib/dhcpcd/* /var/lib/NetworkManager/*
for path in /etc/sysconfig/network-scripts/ifcfg-* /etc/sysconfig/network/ifcfg-*; do
  ! grep -qs 'Created by cloud-init' "$path" || erase "$path"
done
erase /var/lib/systemd/random-seed /var/lib/systemd/credential.secret /var/lib/urandom/random-seed /var/log/journal/*
empty /var/log
[ -L /var/lib/dbus/machine-id ] || erase /var/lib/dbus/machine-id
! mountpoint -q /etc/machine-id || umount -l /etc/machine-id
: >/etc/machine-id

# Blocks are free only once the journal says so, and a freeze waits for that.
for mount in $mounts; do
  fsfreeze -f "$mount"
  fsfreeze -u "$mount"
  fstrim "$mount" || fail "$mount cannot be trimmed, so what was removed could still be read"
done
for mount in $mounts; do
  fsfreeze -f "$mount"
done

# shellcheck shell=bash
# Part of scripts/testbed: hosts with a daemon for each driver in place of libvirtd.
# The file hI/modular has the programs' folder. virtqemud is recorded as the host's daemon.

# In an order in which each finds those that it needs.
SIDE_DAEMONS=(virtsecretd virtstoraged virtnetworkd virtnwfilterd virtproxyd)

is_modular() { [ -f "$DIR/h$1/modular" ]; }

# start_part I PROGRAM NAME starts one daemon, with libvirtd's settings, and records it as NAME.
start_part() {
  local host=$DIR/h$1 socket=run/libvirt/$2-sock
  if [ "$2" = virtproxyd ]; then
    socket=run/libvirt/libvirt-sock
    listen_config "$1" >"$host/etc/$2.conf"
  else
    cp "$host/etc/libvirtd.conf" "$host/etc/$2.conf"
  fi
  rm -f "$host/$socket"
  spawn "$1" "$3" "$(<"$host/modular")/$2"
  await listening "$1" "$3" "$socket"
}

start_modular() {
  local name
  for name in "${SIDE_DAEMONS[@]}"; do start_part "$1" "$name" "$name"; done
  start_part "$1" virtqemud daemon
}

kill_side_daemons() {
  local name
  for name in "${SIDE_DAEMONS[@]}"; do end "h$1/$name"; done
}

# on_side_daemon kill|restart I NAME leaves the host's other daemons alone.
on_side_daemon() {
  is_modular "$2" || die "h$2 has one daemon only; start the testbed with --modular $2"
  [[ " ${SIDE_DAEMONS[*]} " == *" $3 "* ]] || die "$1 takes one of ${SIDE_DAEMONS[*]}, not: $3"
  alive "h$2/init" || die "h$2 has crashed; run 'scripts/testbed restart $2'"
  end "h$2/$3"
  if [ "$1" = restart ]; then start_part "$2" "$3" "$3"; fi
}

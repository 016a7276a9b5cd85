# shellcheck shell=bash
# Part of scripts/testbed: logins, certificates and ports, made on request. All keys go with the testbed.

# Host I's ports are offered on the loopback address DOORS.I.
DOORS=127.77.0

need() { command -v "$1" >/dev/null || die "$1 is missing (Debian package $2); scripts/install-deps installs it"; }

# once NAME FUNCTION has FUNCTION fill the folder NAME, which all hosts share, unless that is done.
once() {
  (
    flock 9
    [ ! -f "$DIR/$1/done" ] || exit 0
    rm -rf "${DIR:?}/$1"
    mkdir -m 700 "$DIR/$1"
    cd "$DIR/$1" || exit
    "$2"
    touch "done"
  ) 9<"$MARK"
}

# make_login writes an ssh that dials from the gateway, and reads nothing of the user's.
make_login() {
  ssh-keygen -q -t ed25519 -N '' -f host_key
  ssh-keygen -q -t ed25519 -N '' -f id
  echo "* $(<host_key.pub)" >known_hosts
  cat >config <<END
ProxyCommand nsenter -t $(pid_of switch) -n socat -b 65536 - TCP:$NET.\$(echo %h | tr -d h):%p,nodelay
IdentityFile $PWD/id
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile $PWD/known_hosts
KexAlgorithms curve25519-sha256
END
  printf '#!/bin/sh\nexec %s -F %s/config "$@"\n' "$(command -v ssh)" "$PWD" >ssh
  chmod +x ssh
}

sshd_listens() {
  alive "h$1/sshd" || die "the sshd of h$1 failed: $(tail -n 3 "$DIR/h$1/init.log")"
  [ -f "$DIR/h$1/run/sshd.pid" ]
}

start_sshd() {
  if alive "h$1/sshd"; then return; fi
  mkdir -p "$DIR/h$1/run/sshd"
  rm -f "$DIR/h$1/run/sshd.pid"
  spawn "$1" sshd "$(command -v sshd)" -D -e -f "$DIR/h$1/sshd_config"
  await sshd_listens "$1"
}

offer_ssh() {
  need sshd openssh-server
  need ssh openssh-client
  once ssh make_login
  cat >"$DIR/h$1/sshd_config" <<END
ListenAddress $NET.$1
HostKey $DIR/ssh/host_key
AuthorizedKeysFile $DIR/ssh/id.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
Subsystem sftp internal-sftp
SetEnv HOME=$DIR/ssh
END
  start_sshd "$1"
  echo "qemu+ssh://root@h$1/system?command=$DIR/ssh/ssh"
}

# certify NAME SUBJECT OPTION... writes NAME-key.pem and NAME-cert.pem.
certify() {
  local said
  said=$(openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 \
    -keyout "$1-key.pem" -out "$1-cert.pem" -subj "/CN=$2" "${@:3}" 2>&1) || die "make a certificate: $said"
}

make_ca() { certify ca testbed -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign; }

# issue NAME HOST ROLE certifies a server or a client under the testbed's CA.
issue() {
  certify "$1" "h$2" -CA "$DIR/ca/ca-cert.pem" -CAkey "$DIR/ca/ca-key.pem" \
    -addext basicConstraints=critical,CA:FALSE -addext keyUsage=digitalSignature,keyEncipherment \
    -addext "extendedKeyUsage=${3}Auth" -addext "subjectAltName=DNS:h$2,IP:$NET.$2,IP:$DOORS.$2"
}

offer_tls() {
  local role pki=$DIR/h$1/etc/pki
  need openssl openssl
  once ca make_ca
  cp "$DIR/ca/ca-cert.pem" "$pki/"
  for role in server client; do issue "$pki/$role" "$1" "$role"; done
  if [ -f "$DIR/h$1/unprivileged" ]; then chown -R "$QEMU_USER" "$pki"; fi
}

# make_client fills a folder for ?pkipath=, under the names that libvirt looks for.
make_client() {
  cp "$DIR/ca/ca-cert.pem" cacert.pem
  issue client 0 client
  mv client-cert.pem clientcert.pem
  mv client-key.pem clientkey.pem
}

# open_door I PORT prints an address on this machine's loopback that leads to a port of host I.
open_door() {
  local door=h$1/door$2
  if ended "$door"; then
    printf '#!/bin/sh\nexec nsenter -t %s -n socat -b 65536 - TCP:%s,nodelay\n' "$(pid_of switch)" "$NET.$1:$2" >"$DIR/$door"
    chmod +x "$DIR/$door"
    : >"$DIR/$door.log"
    setsid socat -d -d "TCP-LISTEN:0,bind=$DOORS.$1,fork,backlog=256,nodelay" "EXEC:$DIR/$door,nofork" </dev/null &>>"$DIR/$door.log" &
    record "$door" $!
  fi
  await grep -q 'listening on' "$DIR/$door.log"
  sed -n '/listening on/{s/.* //p;q}' "$DIR/$door.log"
}

close_doors() {
  local port pid
  for port in 16509 16514; do
    if pid=$(pid_of "h$1/door$port"); then kill -KILL -- "-$pid"; fi
    end "h$1/door$port"
  done
}

# listen I tls|tcp restarts host I's daemon with a port open, and prints the URI.
listen() {
  local host=$DIR/h$1 address
  if [ ! -f "$host/listens-$2" ]; then
    if [ "$2" = tls ]; then
      offer_tls "$1"
      once client make_client
    fi
    touch "$host/listens-$2"
    restart "$1"
  fi
  case $2 in
    tls) address=$(open_door "$1" 16514) && echo "qemu+tls://$address/system?pkipath=$DIR/client" ;;
    tcp) address=$(open_door "$1" 16509) && echo "qemu+tcp://$address/system" ;;
  esac
}

# listen_config I prints the daemon's configuration with the ports that it was asked to open.
listen_config() {
  local way
  cat "$DIR/h$1/etc/libvirtd.conf"
  for way in tls tcp; do
    if [ -f "$DIR/h$1/listens-$way" ]; then echo "listen_$way = 1"; else echo "listen_$way = 0"; fi
  done
  cat <<END
auth_tcp = "none"
ca_file = "/etc/libvirt/pki/ca-cert.pem"
cert_file = "/etc/libvirt/pki/server-cert.pem"
key_file = "/etc/libvirt/pki/server-key.pem"
END
}

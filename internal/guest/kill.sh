# Kills what has the mark $1 in its environment, and all that descends from that. Each is
# stopped first, so that none can fork out of reach. With $2 = spare, the output still gets through.
found=' '
stop() {
  case $found in *" $1 "*) return ;; esac
  [ "$spare" = spare ] && [ "/proc/$1/fd/7" -ef /bin/sh ] && return
  kill -STOP "$1"
  found="$found$1 " more=yes
}
spare=$2 more=yes
while [ "$more" ]; do
  more=
  for file in $(grep -l "VCLAB_RUN=$1" /proc/[0-9]*/environ); do
    file=${file#/proc/}
    stop "${file%/*}"
  done
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    parent=${stat##*) ? }
    case $found in *" ${parent%% *} "*) stop "${stat%% *}" ;; esac
  done
done
kill -KILL $found

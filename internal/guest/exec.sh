# Arguments: bytes to keep of each stream, bytes to discard after those, then "line" LINE or "argv" WORD...
# Descriptor 7 marks the processes that carry the output, which kill.sh spares.
exec 4>&2 7</bin/sh
vclab_keep=$1 vclab_discard=$2
shift 2
vclab_cut() { head -c "$vclab_keep"; exec head -c "$vclab_discard" >/dev/null; }
{
  exec 3>&1
  {
    exec 2>&1 >&3 3>&-
    (
      exec 4>&- 7<&-
      if [ "$1" = line ]; then eval "set --; $2"; else shift; exec "$@"; fi
    )
    echo "$VCLAB_RUN=$?" >&4
  } | { exec >&2 3>&-; vclab_cut; }
} | vclab_cut

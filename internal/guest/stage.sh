# Makes the folder $place, for the user $2 if there is one, and prints a private folder made inside it.
set -e
umask 022
owner=$(id -u "$2" 2>/dev/null) && owner=$owner:$(id -g "$2") || owner=$(id -u):$(id -g)
folder() {
  [ ! -d "${1:-/}" ] || return 0
  if [ -e "$1" ]; then echo "$1 is not a folder" >&2; exit 1; fi
  folder "${1%/*}"
  [ -d "$1" ] || { mkdir "$1" && chown -h "$owner" "$1"; } || exit
}
folder "$place"
cd "$place"
echo "$owner"
mktemp -d "${PWD%/}/.vclab-XXXXXX"

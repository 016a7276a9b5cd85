# Unpacks the archive in the private folder $1, whose SHA-256 is $2, for the owner $3. Each file is
# renamed into the folder above, and its fate printed. With $4 = true, changed files are replaced.
set -e
umask 022
stage=$1 place=${1%/*} record=/var/lib/vclab/handouts
trap 'cd /; rm -rf "$stage"' EXIT
cd "$stage"
sum() { set -- "$(sha256sum <"$1")"; echo "${1%% *}"; }
if [ "$(sum archive)" != "$2" ]; then echo "the files were damaged on the way" >&2; exit 1; fi
mkdir files
cd files
tar -xf ../archive
rm ../archive
chown -R "$3" .
find . ! -name . >../names
sync
blocked=//
while IFS= read -r name; do
  name=${name#./}
  to=$place/$name
  case $name in "$blocked"/*) [ -d "$name" ] || printf 'blocked %s\n' "$name"; continue ;; esac
  if [ -d "$name" ]; then
    if [ -L "$to" ] || { [ -e "$to" ] && [ ! -d "$to" ]; }; then blocked=$name
    elif [ ! -e "$to" ]; then mkdir "$to"; chown -h "$3" "$to"
    fi
    continue
  fi
  new=$(sum "./$name") fate=written
  if [ -L "$to" ] || { [ -e "$to" ] && [ ! -f "$to" ]; }; then
    fate=blocked
  elif [ -e "$to" ]; then
    old=$(sum "$to")
    if [ "$old" = "$new" ]; then fate=same
    elif [ "$4" != true ] && ! grep -qsxF "$old $to" "$record"; then fate=kept
    fi
  fi
  if [ $fate = written ]; then
    mv -f "./$name" "$to"
    { mkdir -p "${record%/*}" && printf '%s %s\n' "$new" "$to" >>"$record"; } 2>/dev/null || :
  fi
  printf '%s %s\n' $fate "$name"
done <../names
sync

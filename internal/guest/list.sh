# Prints a folder, then the mode, size, time and name of what is in $place, to a depth of $3.
# Each ends with two slashes and a line break, which no name can hold.
if [ -d "$place" ]; then
  cd "$place" || exit
  top=. level=1
elif [ -e "$place" ] || [ -L "$place" ]; then
  cd "${place%/*}/" || exit
  top=./${place##*/} level=0
else
  echo "$place does not exist" >&2
  exit 2
fi
printf '%s/.//\n' "${PWD%/}"
# Level by level, so that a listing that is cut short lacks only the deepest.
code=0
while :; do
  find "$top" -mindepth $level -maxdepth $level -exec stat -c '%f %s %Y %n//' {} + || code=$?
  [ $level -lt "$3" ] && [ "$(find "$top" -mindepth $level -maxdepth $level -type d)" ] || exit $code
  level=$((level + 1))
done

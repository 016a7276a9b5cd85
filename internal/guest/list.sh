# Prints a folder, then the mode, size, time and name of what is in $place, to a depth of $3.
# Each ends with two slashes and a line break, which no name can hold.
if [ -d "$place" ]; then
  cd "$place" || exit
  top=.
elif [ -e "$place" ] || [ -L "$place" ]; then
  cd "${place%/*}/" || exit
  top=./${place##*/}
else
  echo "$place does not exist" >&2
  exit 2
fi
printf '%s/.//\n' "${PWD%/}"
find "$top" -maxdepth "$3" -exec stat -c '%f %s %Y %n//' {} +

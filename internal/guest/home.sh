# Makes the path $1 absolute, as $place. One that is not starts at the home of the user $2, or else of root.
case $1 in
  /*) place=$1 ;;
  *)
    home=$({ getent passwd "$2" || cat /etc/passwd; } 2>/dev/null |
      awk -F: -v user="$2" '$1 == "root" { root = $6 } $1 == user { own = $6 } END { print own ? own : root }')
    case $1 in '~') place=${home:-/} ;; *) place=${home%/}/${1#'~/'} ;; esac ;;
esac

package guest

import (
	"io/fs"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

const (
	maxName = 255
	maxPath = 1024
)

// entry is what a guest claims of one file.
type entry struct {
	path     string
	mode     uint64
	size     inventory.Bytes
	modified time.Time
}

func (e entry) is(kind uint64) bool { return e.mode&unix.S_IFMT == kind }

// parseListing reads what list.sh prints. It drops a last entry that was cut short.
func parseListing(text string) (folder string, entries []entry, err error) {
	records := strings.Split(text, "//\n")
	if len(records) < 2 {
		return "", nil, ErrGarbled
	}
	for _, record := range records[1 : len(records)-1] {
		fields := strings.SplitN(record, " ", 4)
		if len(fields) != 4 {
			return "", nil, ErrGarbled
		}
		mode, badMode := strconv.ParseUint(fields[0], 16, 32)
		size, badSize := strconv.ParseUint(fields[1], 10, 63)
		seconds, badTime := strconv.ParseInt(fields[2], 10, 64)
		if badMode != nil || badSize != nil || badTime != nil {
			return "", nil, ErrGarbled
		}
		if fields[3] != "." {
			// JSON has no way to write a year of five digits.
			modified := time.Unix(min(max(seconds, 0), 1<<33), 0).UTC()
			entries = append(entries, entry{strings.TrimPrefix(fields[3], "./"), mode, inventory.Bytes(size), modified})
		}
	}
	return strings.TrimSuffix(records[0], "/."), entries, nil
}

// objection says why an entry may not be fetched, if it may not.
func (e entry) objection(depth int) string {
	parts := strings.Split(e.path, "/")
	switch {
	case !utf8.ValidString(e.path):
		return "its name is not UTF-8"
	case !fs.ValidPath(e.path) || e.path == ".":
		return "its name leads outside the folder"
	case strings.ContainsFunc(e.path, steers):
		return "its name has control characters"
	case len(e.path) > maxPath || len(parts[len(parts)-1]) > maxName:
		return "its name is too long"
	case len(parts) > depth:
		return "it is over the limit on depth"
	case e.is(unix.S_IFLNK):
		return "it is a symbolic link"
	case !e.is(unix.S_IFREG) && !e.is(unix.S_IFDIR):
		return "it is a device, pipe or socket"
	}
	return ""
}

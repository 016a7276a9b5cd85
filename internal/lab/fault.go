package lab

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// fault is one thing that is wrong, and where.
type fault struct {
	file  string
	line  int // 0 for the file as a whole
	key   string
	cause string
}

func (f *fault) place() string {
	place := f.file
	if f.line > 0 {
		place += ":" + strconv.Itoa(f.line)
	}
	if f.key != "" {
		place += ": " + f.key
	}
	return printable(place)
}

func (f *fault) Error() string { return f.place() + ": " + printable(f.cause) }

// faults collects what is wrong with one lab, one image, or the rest of the file.
type faults struct {
	file  string
	found []*fault
}

// adopt adds the faults of something that this part depends on.
func (fs *faults) adopt(other *faults) {
	fs.found = append(fs.found, other.found[:min(len(other.found), maxFaults)]...)
}

// err joins the faults in the order of the file. It is nil if there are none.
func (fs *faults) err() error {
	slices.SortFunc(fs.found, func(a, b *fault) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.key, b.key), cmp.Compare(a.cause, b.cause))
	})
	// Machines that share a faulty default or image each report it.
	fs.found = slices.CompactFunc(fs.found, func(a, b *fault) bool { return *a == *b })
	var errs []error
	for i, f := range fs.found {
		if i == maxFaults {
			errs = append(errs, &fault{file: fs.file, cause: fmt.Sprintf("and %d more", len(fs.found)-i)})
			break
		}
		errs = append(errs, f)
	}
	return errors.Join(errs...)
}

// printable keeps a message on one line, and the file's bytes off the terminal.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// quote shows the admin's own text in a message.
func quote(s string) string { return strconv.Quote(clip(s, 70)) }

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

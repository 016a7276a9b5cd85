package calendar

import (
	"errors"
	"fmt"
	"iter"
	"strings"
)

// Fault is something wrong at a line of a calendar file.
type Fault struct {
	Line  int
	Cause string
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Cause) }

func faultf(line int, format string, args ...any) error {
	return &Fault{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// line is one unfolded content line, not yet decoded.
type line struct {
	number     int
	name, text string
}

// component is what lies between BEGIN and END. The outline is found here, and
// not by go-ical, which keeps no line numbers, nests without limit, and fails the
// whole file for a bad line in an event that nobody asked for.
type component struct {
	name     string
	number   int
	lines    []line
	children []*component
}

var wanted = map[string]bool{
	"METHOD": true, "UID": true, "SUMMARY": true, "STATUS": true, "SEQUENCE": true, "DTSTAMP": true,
	"DTSTART": true, "DTEND": true, "DURATION": true, "RECURRENCE-ID": true,
	"RRULE": true, "RDATE": true, "EXDATE": true, "EXRULE": true,
	"TZID": true, "TZOFFSETFROM": true, "TZOFFSETTO": true,
}

func (c *component) all(name string) iter.Seq[line] {
	return func(yield func(line) bool) {
		for _, l := range c.lines {
			if l.name == name && !yield(l) {
				return
			}
		}
	}
}

func (c *component) first(name string) (line, bool) {
	for l := range c.all(name) {
		return l, true
	}
	return line{}, false
}

func (c *component) has(name string) bool {
	_, ok := c.first(name)
	return ok
}

// unfold yields the content lines of text.
func unfold(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		var joined strings.Builder
		number, began := 0, 0
		flush := func() bool {
			s := strings.TrimSpace(joined.String())
			joined.Reset()
			name := s
			if i := strings.IndexAny(s, ":; \t="); i >= 0 {
				name = s[:i]
			}
			return s == "" || yield(line{began, strings.ToUpper(name), s})
		}
		for s := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
			number++
			switch {
			case s == "":
			case joined.Len() > 0 && (s[0] == ' ' || s[0] == '\t'):
				joined.WriteString(s[1:])
			case !flush():
				return
			default:
				began = number
				joined.WriteString(strings.TrimPrefix(s, "\ufeff")) // joined files have one each
			}
		}
		flush()
	}
}

// outline returns the VCALENDARs of a file.
func outline(text string) ([]*component, error) {
	root := &component{}
	open := []*component{root}
	components, lines := 0, 0
	for l := range unfold(text) {
		top := open[len(open)-1]
		_, value, _ := strings.Cut(l.text, ":")
		named := func(name string) bool { return strings.EqualFold(strings.TrimSpace(value), name) }
		switch {
		case top == root && (l.name != "BEGIN" || !named("VCALENDAR")):
			return nil, notCalendar(l, len(root.children) > 0)
		case l.name == "BEGIN":
			c := &component{name: strings.ToUpper(strings.TrimSpace(value)), number: l.number}
			if components++; components > maxComponents {
				return nil, faultf(l.number, "more than the limit of %d events and other components; export less", maxComponents)
			}
			if len(open) > maxNesting {
				return nil, faultf(l.number, "nested deeper than the limit of %d; export it again", maxNesting)
			}
			if c.name == "VEVENT" && top.name != "VCALENDAR" {
				return nil, faultf(l.number, "an event begins before the %s of line %d has ended; export it again", quote(top.name), top.number)
			}
			top.children = append(top.children, c)
			open = append(open, c)
		case l.name == "END" && named(top.name):
			open = open[:len(open)-1]
		case l.name == "END", l.name == "DTSTART" && top.name == "VCALENDAR":
			return nil, faultf(l.number, "%s does not belong in the %s of line %d, so the file is cut off or damaged; download it again", quote(l.text), quote(top.name), top.number)
		case wanted[l.name]:
			if lines++; lines > maxLines {
				return nil, faultf(l.number, "more than the limit of %d properties; export less", maxLines)
			}
			top.lines = append(top.lines, l)
		}
	}
	switch {
	case len(open) > 1:
		return nil, errors.New("is cut off: there is no END:VCALENDAR, so later sessions may be missing; download it again")
	case len(root.children) == 0:
		return nil, errors.New("is empty; download it again")
	}
	return root.children, nil
}

func notCalendar(l line, afterOne bool) error {
	switch {
	case afterOne:
		return faultf(l.number, "%s comes after END:VCALENDAR; remove it, or download the file again", quote(l.text))
	case strings.HasPrefix(l.text, "<"):
		return errors.New("is a web page, perhaps a sign-in page, and not a calendar; sign in and download the .ics file again")
	case strings.HasPrefix(l.text, "PK\x03\x04"):
		return errors.New("is a zip archive, not a calendar; unpack it and name the .ics file inside")
	}
	return faultf(l.number, "not a calendar: it begins with %s, not BEGIN:VCALENDAR; export it as iCalendar (.ics)", quote(l.text))
}

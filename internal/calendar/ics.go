package calendar

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// reader holds what the events of one file share.
type reader struct {
	decoder
	term        *Term
	definitions map[string]*component // VTIMEZONEs, by zoneKey
	zones       map[string]zone
	filter      []string        // folded
	titles      map[string]bool // of every event, and whether the filter keeps it
}

// AddCalendar adds the events of an iCalendar file: if there are titles, only
// those whose title contains one of them. A file that gives no session in the
// term is an error. An error that has a line is a *Fault.
func (t *Term) AddCalendar(text string, titles []string) error {
	calendars, err := outline(text)
	if err != nil {
		return err
	}
	r := reader{
		decoder: decoder{bufio.NewReader(nil)}, term: t,
		definitions: map[string]*component{}, zones: map[string]zone{}, titles: map[string]bool{},
	}
	for _, title := range titles {
		r.filter = append(r.filter, fold(title))
	}
	before := t.added
	for _, s := range r.group(calendars) {
		if err := r.addSeries(s); err != nil {
			return err
		}
	}
	if t.added == before {
		return r.whyEmpty(titles)
	}
	return nil
}

// group notes the zones, and returns the events by UID, in the order of the file.
func (r *reader) group(calendars []*component) []*series {
	var all []*series
	byUID := map[string]*series{}
	for _, calendar := range calendars {
		withdrawn := strings.EqualFold(r.text(calendar, "METHOD"), "CANCEL")
		for _, c := range calendar.children {
			if c.name == "VTIMEZONE" {
				c.children = slices.DeleteFunc(c.children, func(o *component) bool { return o.name != "STANDARD" && o.name != "DAYLIGHT" })
				if len(c.children) > 0 {
					r.definitions[zoneKey(r.text(c, "TZID"))] = c
				}
			}
			if c.name != "VEVENT" {
				continue
			}
			uid := r.text(c, "UID")
			s := byUID[uid]
			if s == nil || uid == "" {
				s = &series{}
				byUID[uid], all = s, append(all, s)
			}
			if e := r.event(c, withdrawn); c.has("RECURRENCE-ID") {
				s.overrides = append(s.overrides, e)
			} else {
				s.masters = append(s.masters, e)
			}
		}
	}
	return all
}

func (r *reader) event(c *component, withdrawn bool) event {
	title, status := r.text(c, "SUMMARY"), strings.ToUpper(r.text(c, "STATUS"))
	kept, seen := r.titles[title]
	if !seen {
		kept = len(r.filter) == 0
		if !kept {
			folded := fold(title)
			kept = slices.ContainsFunc(r.filter, func(part string) bool { return strings.Contains(folded, part) })
		}
		r.titles[title] = kept
	}
	return event{
		component: c, title: title, kept: kept,
		cancelled: withdrawn || status == "CANCELLED" || status == "CANCELED",
		sequence:  number(r.text(c, "SEQUENCE")), stamp: r.text(c, "DTSTAMP"),
	}
}

// fold makes titles that look alike equal, whatever their case and spacing.
func fold(s string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(s))), " ")
}

func (r *reader) whyEmpty(filter []string) error {
	switch {
	case len(r.titles) == 0:
		return errors.New("has no events; export it again, with the term's dates selected")
	case slices.Contains(slices.Collect(maps.Values(r.titles)), true):
		return errors.New("has no session: its events are all cancelled, or left out by from, until and except; check those")
	}
	return fmt.Errorf("no event's title contains %s; set title to part of one, such as %s", some(filter), some(slices.Sorted(maps.Keys(r.titles))))
}

func some(titles []string) string {
	const shown = 8
	var quoted []string
	for _, title := range titles[:min(len(titles), shown)] {
		quoted = append(quoted, quote(title))
	}
	if len(titles) > shown {
		quoted = append(quoted, fmt.Sprintf("%d more", len(titles)-shown))
	}
	return strings.Join(quoted, " or ")
}

// about names the subject of err, which is at the given line unless it has its own.
func about(err error, line int, subject string) error {
	if f, ok := errors.AsType[*Fault](err); ok {
		return faultf(f.Line, "%s: %s", subject, f.Cause)
	}
	return faultf(line, "%s: %v", subject, err)
}

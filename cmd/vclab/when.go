package main

import (
	"fmt"
	"strings"
	"time"

	"vclab/internal/lab"
)

// parseWhen reads a time as it is typed on a command line. A weekday or a bare
// time of day means the next such one.
func parseWhen(text string, now time.Time, zone *time.Location) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	if offset, ok := strings.CutPrefix(text, "+"); ok {
		d, err := lab.ParseDuration(offset)
		return now.Add(d), err
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	day, clock, ok := strings.Cut(strings.ToLower(text), " ")
	if !ok {
		day, clock = "", day
	}
	if at, err := time.Parse("15:04", clock); err == nil && (day == "" || len(day) >= 3) {
		y, m, d := now.In(zone).Date()
		for ahead := range 8 {
			t := time.Date(y, m, d+ahead, at.Hour(), at.Minute(), 0, 0, zone)
			if t.After(now) && strings.HasPrefix(strings.ToLower(t.Weekday().String()), day) {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a time such as "2027-01-12 09:00", "Tue 09:00", "+2h" or RFC 3339`, text)
}

package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

const (
	noon         = 12 * time.Hour
	clockPattern = `(\d\d?)(?:[:.h]?(\d\d)(?::(\d\d))?|h)? ?(?:([ap])\.?(?:m\.?)?)?`
)

var hoursPattern = regexp.MustCompile(`^` + clockPattern + ` ?(?:--?|to|until) ?` + clockPattern + `$`)

// reading is a time of day as it was typed.
type reading struct {
	time.Duration      // since midnight
	hasHalf       bool // am or pm was given
	either        bool // it may be on the 12-hour clock, with am or pm left out
}

func parseReading(hour, minute, second, half string) (reading, bool) {
	h, m, s := number(hour), number(minute), number(second)
	r := reading{hasHalf: half != "", either: half == "" && hour[0] != '0' && h <= 12}
	if r.hasHalf {
		if h > 12 {
			return r, false
		}
		if h %= 12; half == "p" {
			h += 12
		}
	}
	r.Duration = time.Duration(h*3600+m*60+s) * time.Second
	return r, m < 60 && s < 60 && r.Duration <= day
}

// parseHours reads "09:00-11:00". An end past midnight is more than a day.
func parseHours(s string) (start, end time.Duration, err error) {
	m := hoursPattern.FindStringSubmatch(s)
	if m == nil {
		return 0, 0, errors.New(`needs one start and one end, like "09:00-11:00" or "9am-11am"`)
	}
	from, fromOK := parseReading(m[1], m[2], m[3], m[4])
	to, toOK := parseReading(m[5], m[6], m[7], m[8])
	start, end = from.Duration, to.Duration
	switch {
	case !fromOK || !toOK || start == day:
		return 0, 0, errors.New(`there is no such time of day; write it like "14:00" or "2pm"`)
	case to.hasHalf && !from.hasHalf && start > 0 && start < noon+time.Hour && (from.either || end > noon):
		// "2-4pm" and "11-1pm" are the shorter of their two meanings. So is "02:00-04:00 pm".
		start = (end - forward(start, end, noon) + day) % day
	case from.hasHalf && to.either:
		end = (start + forward(start, end, noon)) % day
	case from.either && to.either && start < 7*time.Hour:
		return 0, 0, fmt.Errorf(`could be at night or in the afternoon; add am or pm, or write the hour as 0%s or %d`, m[1], number(m[1])+12)
	case end < start && (!from.hasHalf || !to.hasHalf) && (start < noon+time.Hour || end >= noon):
		// "11-1" and "11:00-09:00" are more often slips than sessions that last all night.
		return 0, 0, errors.New(`ends before it starts; use the 24-hour clock, or give both times am or pm if it does run into the next day`)
	}
	if start == end {
		return 0, 0, errors.New(`ends when it starts; a whole day is "00:00-24:00"`)
	}
	return start, start + forward(start, end, day), nil
}

// forward is how far the hand of a dial moves from a to b: at most once around.
func forward(a, b, dial time.Duration) time.Duration { return dial - (a-b+2*day)%dial }

package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// rrule-go cannot be interrupted, and searches for a match until the year 9999.
// The calendar repeats every 400 years, so running a rule this much later gives
// the same days, and ends a hopeless search twenty times sooner.
const yearShift = 7600

var endOfTime = time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC)

// rule is an RRULE, from its DTSTART.
type rule struct {
	options rrule.ROption // without COUNT and UNTIL
	start   moment
	count   int
	until   *moment
	number  int
}

func parseRule(p property, start moment) (rule, error) {
	r := rule{start: start, number: p.number}
	bad := func(cause any) error {
		return faultf(p.number, "RRULE %s: %v; correct it, or list the dates with RDATE", quote(p.Value), cause)
	}
	if len(p.Value) > maxRuleBytes {
		return r, bad(fmt.Sprintf("longer than the limit of %d bytes", maxRuleBytes))
	}
	var parts []string
	for part := range strings.SplitSeq(strings.ToUpper(strings.ReplaceAll(p.Value, " ", "")), ";") {
		switch key, value, _ := strings.Cut(part, "="); {
		case part == "", strings.HasPrefix(key, "X-"):
		case key == "UNTIL":
			until, ok := parseMoment(value, start.zone)
			if !ok {
				return r, bad("UNTIL is not a date or time")
			}
			r.until = &until
		case (key == "COUNT" || key == "INTERVAL") && (number(value) < 1 || number(value) > 1e6):
			return r, bad(key + " must be from 1 to the limit of 1000000")
		case key == "BYEASTER" || key == "DTSTART":
			return r, bad(key + " is no part of a rule")
		default:
			parts = append(parts, part)
		}
	}
	options, err := rrule.StrToROption(strings.Join(parts, ";"))
	if err != nil {
		return r, bad(err)
	}
	// Some of these would make rrule-go loop for ever.
	if options.Freq > rrule.DAILY && slices.ContainsFunc(parts, func(s string) bool { return strings.HasPrefix(s, "BY") }) {
		return r, bad("BY parts need FREQ=DAILY or longer")
	}
	if max(1, len(options.Byhour))*max(1, len(options.Byminute))*max(1, len(options.Bysecond)) > 24*60 {
		return r, bad("repeats more than the limit of 1440 times a day")
	}
	r.count, options.Count = options.Count, 0
	r.options = *options
	return r, nil
}

// endless includes the far UNTIL by which some exporters mean "never".
func (r rule) endless() bool {
	return r.count == 0 && (r.until == nil || !r.until.wall.Before(endOfTime))
}

func (r rule) over(wall time.Time) bool {
	switch {
	case r.until == nil:
		return false
	case r.until.allDay, r.start.allDay && r.until.wall.Equal(dateOf(r.until.wall)):
		return dateOf(wall).After(r.until.wall)
	}
	return r.start.zone.instant(wall).After(r.until.instant())
}

// each visits the rule's wall times after its start and before horizon. The
// start counts as the first of COUNT, whether or not it fits the rule.
func (r rule) each(horizon time.Time, spend func(int) error, visit func(wall time.Time) error) error {
	next, err := r.iterator()
	if err != nil {
		return faultf(r.number, "RRULE: %v; correct it", err)
	}
	o := r.options
	perDay := 1 + len(o.Bysetpos) + (len(o.Bymonth)+len(o.Bymonthday)+len(o.Byyearday)+len(o.Byweekno)+len(o.Byweekday))/8
	search := func(from, to time.Time) error { return spend(1 + perDay*int((to.Unix()-from.Unix())/86400)) }
	// One step of the iterator makes a whole period's times at once.
	period := map[rrule.Frequency]int{rrule.YEARLY: 366, rrule.MONTHLY: 31, rrule.WEEKLY: 7}[o.Freq]
	if err := spend((period + 1) * max(1, len(o.Byhour)) * max(1, len(o.Byminute)) * max(1, len(o.Bysecond))); err != nil {
		return err
	}
	for last, seen, matched := r.start.wall, 1, false; seen != r.count; matched = true {
		wall, err := next()
		switch {
		case errors.Is(err, errNoMore) && matched:
			return search(last, endOfTime.AddDate(200, 0, 0))
		case err != nil:
			return faultf(r.number, "RRULE never matches a day; correct its BY parts, or remove it")
		}
		if err := search(last, wall); err != nil || !wall.Before(horizon) || r.over(wall) {
			return err
		}
		if wall.After(last) {
			if err := visit(wall); err != nil {
				return err
			}
			last, seen = wall, seen+1
		}
	}
	return nil
}

var errNoMore = errors.New("no more occurrences")

func (r rule) iterator() (func() (time.Time, error), error) {
	r.options.Dtstart = r.start.wall.AddDate(yearShift, 0, 0)
	r.options.Until = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	compiled, err := rrule.NewRRule(r.options)
	if err != nil {
		return nil, err
	}
	var next rrule.Next
	return func() (wall time.Time, err error) {
		// rrule-go indexes out of range on a day such as the 53rd Monday of a month.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("expand rule: %v", cause)
			}
		}()
		if next == nil {
			next = compiled.Iterator()
		}
		shifted, ok := next()
		if !ok {
			return wall, errNoMore
		}
		return shifted.AddDate(-yearShift, 0, 0), nil
	}, nil
}

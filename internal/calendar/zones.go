package calendar

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"
	_ "time/tzdata" // a server may have no zone files
)

// zoneNamed resolves a property's TZID.
func (r *reader) zoneNamed(name string, number int) (zone, error) {
	if z, ok := r.zones[name]; ok {
		return z, nil
	}
	if err := r.term.spend(zoneCost); err != nil {
		return nil, err
	}
	z := knownZone(name)
	// Exporters cut an IANA zone's definition short or let it go stale, so the
	// database is better. Any other name means what the file says that it means.
	if c := r.definitions[zoneKey(name)]; c != nil && (z == nil || !strings.Contains(name, "/")) {
		var err error
		if z, err = r.defineZone(c); err != nil {
			return nil, err
		}
	}
	if z == nil {
		return nil, faultf(number, `time zone %s is unknown, and no VTIMEZONE defines it; export the calendar with its zones, or write one like "Europe/London"`, quote(name))
	}
	r.zones[name] = z
	return z, nil
}

func zoneKey(name string) string { return strings.ToLower(strings.Trim(unescape.Replace(name), `" `)) }

var wordPattern = regexp.MustCompile(`[a-z]+`)

// knownZone finds an IANA or Windows name, after any prefix such as "/mozilla.org/20050126_1/".
func knownZone(name string) zone {
	parts := strings.Split(strings.TrimSpace(name), "/")
	// The longest names are like America/Indiana/Knox.
	for i := max(0, len(parts)-3); i < len(parts); i++ {
		for _, s := range spellings(strings.Join(parts[i:], "/")) {
			if loc, err := time.LoadLocation(s); err == nil {
				return zoneOf(loc)
			}
		}
	}
	return nil
}

// spellings are what the zone database may call a zone.
func spellings(name string) []string {
	lower := strings.ToLower(name)
	switch lower {
	case "", "local", "localtime": // they depend on the machine
		return nil
	case "est", "mst": // people mean zones with summer time, and the database does not
		return nil
	}
	key := strings.Replace(lower, " standard time", "", 1)
	// A few Windows names have no "Standard Time". Others would be misread without it, as "GMT" would.
	if iana := windowsZones[key]; iana != "" && (key != lower || strings.ContainsAny(key, "0123456789")) {
		return []string{iana}
	}
	capitalised := wordPattern.ReplaceAllStringFunc(lower, func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	return []string{name, capitalised, strings.ToUpper(name)}
}

// change is a clock change.
type change struct {
	at       time.Time
	from, to time.Duration
}

// defineZone reads a VTIMEZONE that has at least one STANDARD or DAYLIGHT.
func (r *reader) defineZone(c *component) (zone, error) {
	var changes []change
	for _, observance := range c.children {
		more, err := r.changes(observance)
		if err != nil {
			return nil, about(err, observance.number, "time zone "+quote(r.text(c, "TZID")))
		}
		changes = append(changes, more...)
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	return func(instant time.Time) time.Duration {
		i := sort.Search(len(changes), func(i int) bool { return changes[i].at.After(instant) })
		if i == 0 {
			return changes[0].from
		}
		return changes[i-1].to
	}, nil
}

func (r *reader) changes(c *component) ([]change, error) {
	from, fromErr := r.offset(c, "TZOFFSETFROM")
	to, toErr := r.offset(c, "TZOFFSETTO")
	p, err := r.one(c, "DTSTART")
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return nil, err
	}
	before := func(time.Time) time.Duration { return from }
	start, ok := parseMoment(p.Value, before)
	if !ok {
		return nil, notMoment(p, p.Value)
	}
	changes := []change{{start.instant(), from, to}}
	add := func(wall time.Time) error {
		changes = append(changes, change{wall.Add(-from), from, to})
		return r.term.spend(occurrenceCost)
	}
	for l := range c.all("RDATE") {
		p, err := r.decode(l)
		if err != nil {
			return nil, err
		}
		for s := range strings.SplitSeq(p.Value, ",") {
			m, ok := parseMoment(s, before)
			if !ok {
				return nil, notMoment(p, s)
			}
			if err := add(m.instant().Add(from)); err != nil {
				return nil, err
			}
		}
	}
	rules, err := r.rules(c, start)
	for _, rule := range rules {
		// Outlook's rules begin in 1601.
		if early := firstYear - 2 - start.wall.Year(); early > 0 && rule.count == 0 {
			rule.start.wall = start.wall.AddDate(early, 0, 0)
		}
		if err := rule.each(endOfTime, r.term.spend, add); err != nil {
			return nil, err
		}
	}
	return changes, err
}

var offsetPattern = regexp.MustCompile(`^([-+]?)([01]\d):?([0-5]\d)([0-5]\d)?$`)

func (r *reader) offset(c *component, name string) (time.Duration, error) {
	p, err := r.one(c, name)
	if err != nil {
		return 0, err
	}
	m := offsetPattern.FindStringSubmatch(p.Value)
	if m == nil {
		return 0, faultf(p.number, "%s %s is not an offset; write it like +0100", name, quote(p.Value))
	}
	offset := time.Duration(number(m[2])*3600+number(m[3])*60+number(m[4])) * time.Second
	if m[1] == "-" {
		offset = -offset
	}
	return offset, nil
}

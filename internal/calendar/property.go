package calendar

import (
	"bufio"
	"regexp"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

// property is a decoded line.
type property struct {
	ical.Prop
	number int
}

// decoder decodes single lines with go-ical, sharing one buffer among them.
type decoder struct{ buffer *bufio.Reader }

func (d decoder) decode(l line) (p property, err error) {
	malformed := func() error {
		return faultf(l.number, "%s is malformed; it should read NAME:VALUE or NAME;PARAMETER=X:VALUE", quote(l.text))
	}
	// go-ical takes quadratic time over a long parameter, and panics at some broken ones.
	if !valueBeginsWithin(l.text, maxParamBytes) {
		return p, malformed()
	}
	defer func() {
		if recover() != nil {
			err = malformed()
		}
	}()
	d.buffer.Reset(strings.NewReader("BEGIN:VCALENDAR\n" + l.text + "\nEND:VCALENDAR\n"))
	decoded, err := ical.NewDecoder(d.buffer).Decode()
	if err != nil || decoded.Props.Get(l.name) == nil {
		return p, malformed()
	}
	p = property{*decoded.Props.Get(l.name), l.number}
	p.Value = strings.TrimSpace(p.Value)
	return p, nil
}

func valueBeginsWithin(s string, limit int) bool {
	quoted := false
	for i := range min(len(s), limit) {
		if s[i] == ':' && !quoted {
			return true
		}
		quoted = quoted != (s[i] == '"')
	}
	return false
}

// one decodes a property that a component must have exactly once.
func (d decoder) one(c *component, name string) (property, error) {
	first, ok := c.first(name)
	if !ok {
		return property{}, faultf(c.number, "has no %s; add one", name)
	}
	for l := range c.all(name) {
		if l.text != first.text {
			return property{}, faultf(l.number, "has a second %s; remove one", name)
		}
	}
	return d.decode(first)
}

// Prop.Text would cut a title at a comma that its exporter did not escape.
var unescape = strings.NewReplacer(`\\`, `\`, `\,`, ",", `\;`, ";", `\:`, ":", `\n`, " ", `\N`, " ")

// text is empty if the property is absent. Of a malformed one, it is what follows the first colon.
func (d decoder) text(c *component, name string) string {
	l, ok := c.first(name)
	if !ok {
		return ""
	}
	head, value, _ := strings.Cut(l.text, ":")
	if strings.Contains(head, `"`) {
		if p, err := d.decode(l); err == nil {
			value = p.Value
		}
	}
	return strings.TrimSpace(unescape.Replace(value))
}

// moment is a DATE or a DATE-TIME.
type moment struct {
	wall   time.Time
	zone   zone
	allDay bool
}

func (m moment) instant() time.Time { return m.zone.instant(m.wall) }

// parseMoment goes by the value's shape, since exporters often leave VALUE=DATE out.
func parseMoment(s string, z zone) (moment, bool) {
	// An editor may have left spaces at a fold.
	s, inUTC := strings.CutSuffix(strings.ToUpper(strings.ReplaceAll(s, " ", "")), "Z")
	m, layout := moment{zone: z}, "20060102T150405"
	if len(s) == len("20060102") {
		m.allDay, layout = true, "20060102"
	} else if inUTC {
		m.zone = utc
	}
	var err error
	m.wall, err = time.Parse(layout, s)
	return m, err == nil && len(s) == len(layout)
}

// length is how long an event lasts. Its days go by the clock, as RFC 5545 3.3.6 has it.
type length struct {
	days  int
	exact time.Duration
}

func (l length) end(start moment) time.Time {
	return start.zone.instant(start.wall.AddDate(0, 0, l.days)).Add(l.exact)
}

var lengthPattern = regexp.MustCompile(`^\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?)?$`)

// parseLength is not Prop.Duration, which makes every day 24 hours and can overflow.
func parseLength(s string) (length, bool) {
	m := lengthPattern.FindStringSubmatch(strings.ToUpper(s))
	if m == nil {
		return length{}, false
	}
	exact := time.Duration(number(m[3]))*time.Hour + time.Duration(number(m[4]))*time.Minute + time.Duration(number(m[5]))*time.Second
	return length{7*number(m[1]) + number(m[2]), exact}, true
}

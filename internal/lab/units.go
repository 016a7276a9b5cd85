package lab

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"vclab/inventory"
)

const (
	numeral = `(\d+(?:\.\d+)?|\.\d+)`
	// largest keeps an amount within an int64.
	largest = 1 << 62
)

var (
	barePattern     = regexp.MustCompile(`^` + numeral + `$`)
	sizePattern     = regexp.MustCompile(`(?i)^` + numeral + ` ?(?:([kmgtp])(?:i|ibi|ilo|ega|ebi|iga|era|eta)?(?:b|bytes?)?|b|bytes?)$`)
	ratePattern     = regexp.MustCompile(`(?i)^` + numeral + ` ?(?:([kmgt])(i|ilo|ega|iga|era)?)?(b|bits?|bytes?)?(ps|/s|/sec)?$`)
	durationPattern = regexp.MustCompile(`^` + numeral + ` ?([a-z]+),? ?(?:and )?`)
)

var durationUnits = map[string]time.Duration{
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour,
	"w": 7 * 24 * time.Hour, "wk": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// ParseDuration reads a length of time such as "90s", "10 min", "1h30m" or
// "2 days". Only 0 needs no unit.
func ParseDuration(s string) (time.Duration, error) {
	s = squeeze(s)
	if barePattern.MatchString(s) {
		return 0, bare(s, "s", "m")
	}
	total := 0.0
	for rest := strings.ToLower(s); ; {
		m := durationPattern.FindStringSubmatch(rest)
		if m == nil {
			break
		}
		unit := cmp.Or(durationUnits[m[2]], durationUnits[strings.TrimSuffix(m[2], "s")])
		if unit == 0 {
			break
		}
		total += amount(m[1]) * float64(unit)
		if rest = rest[len(m[0]):]; rest == "" {
			return whole[time.Duration](s, total)
		}
	}
	return 0, fmt.Errorf(`%s is not a length of time; write it like "90s", "10 min", "1h30m" or "2 days"`, quote(s))
}

// ParseSize reads a size. G, GB and GiB are all 2^30, as they are on a memory module.
func ParseSize(s string) (inventory.Bytes, error) {
	s = squeeze(s)
	if barePattern.MatchString(s) {
		return 0, bare(s, "MiB", "GiB")
	}
	m := sizePattern.FindStringSubmatch(s)
	if m == nil {
		return 0, fmt.Errorf(`%s is not a size; write it like "512MiB" or "1.5GiB"`, quote(s))
	}
	return whole[inventory.Bytes](s, amount(m[1])*math.Pow(1024, power(m[2])))
}

// parseRate reads a bandwidth. Prefixes are decimal, as they are on a switch.
func parseRate(s string) (inventory.BitRate, error) {
	s = squeeze(s)
	if barePattern.MatchString(s) {
		return 0, bare(s, "Mbit", "Gbit")
	}
	m := ratePattern.FindStringSubmatch(s)
	if m == nil || m[2]+m[4] == "" {
		return 0, fmt.Errorf(`%s is not a bandwidth; write it like "100Mbit" or "1Gbps"`, quote(s))
	}
	number, prefix, infix, unit, per := m[1], m[2], m[3], m[4], m[5]
	base := 1000.0
	if strings.EqualFold(infix, "i") {
		base = 1024
	}
	bits := amount(number) * math.Pow(base, power(prefix))
	switch {
	case unit == "B" && per != "/s" && per != "/sec":
		return 0, fmt.Errorf(`%s could be bits or bytes; write "%s%sbit" or "%[2]s%[3]sB/s"`, quote(s), number, prefix)
	case unit == "B" || strings.HasPrefix(strings.ToLower(unit), "byte"):
		bits *= 8
	}
	return whole[inventory.BitRate](s, bits)
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }

// amount reads a numeral. One that is too long to read comes out as infinity.
func amount(numeral string) float64 {
	n, _ := strconv.ParseFloat(numeral, 64)
	return n
}

func power(prefix string) float64 {
	if prefix == "" {
		return 0
	}
	return float64(1 + strings.Index("kmgtp", strings.ToLower(prefix)))
}

// bare refuses a number without a unit, unless it is zero.
func bare(number, unit, otherUnit string) error {
	if amount(number) == 0 {
		return nil
	}
	return fmt.Errorf(`%s needs a unit, as in "%[1]s%[2]s" or "%[1]s%[3]s"`, clip(number, 30), unit, otherUnit)
}

func whole[T ~int64](s string, n float64) (T, error) {
	if n > largest {
		return 0, fmt.Errorf("%s is too large", quote(s))
	}
	return T(math.Round(n)), nil
}

// measure reads an amount with a unit, from least to most.
func measure[T ~int64](v value, parse func(string) (T, error), least, most T) (T, bool) {
	var s string
	switch raw := v.raw.(type) {
	case string:
		s = raw
	case int64:
		s = strconv.FormatInt(raw, 10)
	case float64:
		s = strconv.FormatFloat(raw, 'f', -1, 64)
	default:
		v.mistyped("a number and its unit, in quotes")
		return 0, false
	}
	n, err := parse(s)
	switch {
	case err != nil:
		v.fail(err.Error())
	case n < least || n > most:
		v.failf("must be from %v to %v, not %s", least, most, quote(s))
	default:
		return n, true
	}
	return 0, false
}

func (v value) timeout(fallback time.Duration) time.Duration {
	d, _ := measure(v, ParseDuration, time.Second, maxTimeout)
	return cmp.Or(d, fallback)
}

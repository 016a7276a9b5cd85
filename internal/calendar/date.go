package calendar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Days is a run of dates, both ends included. A date is a midnight in UTC.
type Days struct{ First, Last time.Time }

const yearFirst = `\d{4}[-/.]\d\d?[-/.]\d\d?`

var (
	yearFirstPattern = regexp.MustCompile(`^` + yearFirst + `$`)
	yearLastPattern  = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b`)
	rangePattern     = regexp.MustCompile(`^(` + yearFirst + `) ?(?:\.{2,3}|--?|/|to) ?(` + yearFirst + `)$`)

	dashes     = strings.NewReplacer("–", "-", "—", "-", "−", "-", "‑", "-", "‐", "-", "…", "..")
	separators = strings.NewReplacer("/", "-", ".", "-")
)

// plain undoes what word processors and habit do to typed text.
func plain(s string) string {
	return strings.Join(strings.Fields(dashes.Replace(strings.ToLower(s))), " ")
}

// ParseDate reads a date that has its year first.
func ParseDate(s string) (time.Time, error) {
	text := plain(s)
	if m := yearLastPattern.FindStringSubmatch(text); m != nil && len(m[3]) == 4 {
		a, b := number(m[1]), number(m[2])
		dayFirst, monthFirst := fmt.Sprintf("%s-%02d-%02d", m[3], b, a), fmt.Sprintf("%s-%02d-%02d", m[3], a, b)
		switch {
		case a != b && a <= 12 && b <= 12:
			return time.Time{}, fmt.Errorf("%s could have the day or the month first; write %s or %s", quote(m[0]), dayFirst, monthFirst)
		case b > 12:
			dayFirst = monthFirst
		}
		return time.Time{}, fmt.Errorf("%s must have the year first; write %s", quote(m[0]), dayFirst)
	}
	if !yearFirstPattern.MatchString(text) {
		return time.Time{}, fmt.Errorf("%s is not a date; write it like 2027-01-11", quote(s))
	}
	date, err := time.Parse("2006-1-2", separators.Replace(text))
	if err != nil {
		return time.Time{}, fmt.Errorf("there is no such day as %s; write year, month and day, like 2027-01-11", quote(s))
	}
	return date, checkYear(date)
}

// ParseDays reads a date, or a range such as "2027-02-15..2027-02-19".
func ParseDays(s string) (Days, error) {
	text := plain(s)
	ends := []string{text, text}
	if m := rangePattern.FindStringSubmatch(text); m != nil {
		ends = m[1:]
	} else if !yearFirstPattern.MatchString(text) && !yearLastPattern.MatchString(text) {
		return Days{}, fmt.Errorf(`%s is not a date or a range; write it like "2027-02-15" or "2027-02-15..2027-02-19"`, quote(s))
	}
	first, err := ParseDate(ends[0])
	if err != nil {
		return Days{}, err
	}
	last, err := ParseDate(ends[1])
	if err != nil {
		return Days{}, err
	}
	if last.Before(first) {
		return Days{}, fmt.Errorf("%s ends before it starts; put the earlier date first", quote(s))
	}
	return Days{first, last}, nil
}

func checkYear(t time.Time) error {
	if t.Year() < firstYear || t.Year() > lastYear {
		return fmt.Errorf("the year must be from %d to %d, not %d", firstYear, lastYear, t.Year())
	}
	return nil
}

// number reads digits that a pattern has matched. None are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// quote shows the admin's own text in a message.
func quote(s string) string {
	if len(s) > 70 {
		s = strings.ToValidUTF8(s[:70], "") + "…"
	}
	return strconv.Quote(s)
}

package lab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var enrolmentKeys = []string{"seats", "roster", "roster_column", "exclude", "team_column", "staff"}

// readEnrolment reads who has a seat.
func (l *loader) readEnrolment(t table, lab *Lab) {
	source := t.get("roster")
	switch seats := t.get("seats"); {
	case source.present() && seats.present():
		source.fail("a lab has seats or a roster, not both; staff adds seats to a roster")
	case source.present():
		l.readRoster(t, lab)
	case source.missing() && seats.missing():
		seats.fail(`missing; add a line such as seats = 30, or roster = "class.csv"`)
	default:
		lab.Seats = readSeats(seats)
		for _, key := range []string{"roster_column", "exclude", "team_column"} {
			if v := t.get(key); v.present() && source.missing() {
				v.fail("applies only to a lab with a roster")
			}
		}
		source = seats
	}
	addStaff(t.get("staff"), lab)
	if len(lab.Seats) > MaxSeats {
		source.failf("the lab has %d seats; the limit is %d", len(lab.Seats), MaxSeats)
	}
}

// addStaff adds the seats that the lab does not have already.
func addStaff(v value, lab *Lab) {
	items, _ := v.list(MaxSeats)
	if len(items) == 0 {
		return
	}
	seen := make(map[string]bool, len(lab.Seats))
	for _, seat := range lab.Seats {
		seen[seat] = true
	}
	for _, item := range items {
		switch seat, ok := readPerson(item); {
		case !ok || slices.Contains(lab.Staff, seat):
		case lab.Roster != nil && lab.Roster.Teams[seat] != nil:
			item.failf("%s is also the name of a team; rename one of them", quote(seat))
		case !seen[seat]:
			lab.Seats = append(lab.Seats, seat)
			fallthrough
		default:
			lab.Staff = append(lab.Staff, seat)
		}
	}
}

func readSeats(v value) []string {
	if v.isList() {
		return readSeatList(v)
	}
	if _, ok := as[int64](v, `a count such as 30, or a list such as ["s1001", "s1002"]`); !ok {
		return nil
	}
	n := v.integer(1, MaxSeats)
	seats := make([]string, n)
	for i := range seats {
		seats[i] = strconv.Itoa(i + 1)
	}
	return seats
}

func readSeatList(v value) []string {
	items, ok := v.list(MaxSeats)
	if ok && len(items) == 0 {
		v.fail("a lab needs at least one seat")
	}
	seats := make([]string, 0, len(items))
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		written, ok := item.raw.(string)
		if !ok {
			n, ok := as[int64](item, "a list of names or whole numbers")
			if !ok {
				continue
			}
			written = strconv.FormatInt(n, 10)
		}
		seat, err := ParseSeat(written)
		switch {
		case err != nil:
			item.fail(err.Error())
		case seen[seat]:
			item.failf("seat %s is listed twice", quote(seat))
		default:
			seen[seat] = true
			seats = append(seats, seat)
		}
	}
	return seats
}

// ParseSeat returns the one spelling by which a seat is known: trimmed, in lower
// case, and with its accents composed.
func ParseSeat(written string) (string, error) {
	seat := norm.NFC.String(strings.ToLower(norm.NFC.String(squeeze(written))))
	switch {
	case seat == "" || seat == "." || seat == "..":
		return "", fmt.Errorf("%s is not a name for a seat", quote(written))
	case utf8.RuneCountInString(seat) > maxSeatName:
		return "", fmt.Errorf("seat %s is longer than the limit of %d characters", quote(written), maxSeatName)
	case strings.Contains(seat, "/"):
		return "", fmt.Errorf("seat %s has a /, which separates the parts of LAB/SEAT/MACHINE", quote(written))
	case strings.ContainsFunc(strings.TrimSpace(written), unprintable):
		return "", fmt.Errorf("seat %s has a character that cannot be printed", quote(written))
	}
	return seat, nil
}

func unprintable(r rune) bool {
	// Persian and Indic names are spelt with the two zero-width joiners.
	return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}

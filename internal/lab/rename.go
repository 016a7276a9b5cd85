package lab

import (
	"slices"
	"strings"
)

// readRenames reads the lab's earlier names. labs is the table of all labs.
func readRenames(t table, lab *Lab, labs table) {
	v := t.get("renamed_from")
	lab.RenamedFrom = readEarlierName(v, longName, labs)
	for _, e := range t.get("renamed_seats").entries(MaxSeats) {
		written, ok := e.word()
		if !ok {
			continue
		}
		from, err := ParseSeat(e.name())
		to, toErr := ParseSeat(written)
		switch {
		case err != nil:
			e.fail(err.Error())
		case toErr != nil:
			e.fail(toErr.Error())
		case slices.Contains(lab.Seats, from):
			e.failf("seat %s is still in the lab; write the earlier name first, as { old = \"new\" }", quote(from))
		case lab.RenamedSeats == nil:
			lab.RenamedSeats = map[string]string{from: to}
		default:
			lab.RenamedSeats[from] = to
		}
	}
}

// readEarlierName reads the renamed_from of one of the tables in siblings.
func readEarlierName(v value, rule naming, siblings table) string {
	name := rule.read(v)
	if name == "" {
		return ""
	}
	if siblings.get(name).present() {
		v.failf("%s is still in this file; renamed_from takes a name that is no longer used", quote(name))
	}
	heirs := 0
	for other := range siblings.fields {
		if s := siblings.get(other); s.isTable() {
			if from, _ := s.anyTable().get("renamed_from").raw.(string); strings.TrimSpace(from) == name {
				heirs++
			}
		}
	}
	if heirs > 1 {
		v.failf("more than one table is renamed from %s; its disks can go to only one", quote(name))
	}
	return name
}

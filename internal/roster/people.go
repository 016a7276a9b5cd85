package roster

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// readGrid is the one path from a table of any kind to its students.
func readGrid(g grid, opts Options) (Roster, *Error) {
	above, header, body, err := locate(g, opts)
	if err != nil {
		return Roster{}, err
	}
	if len(body) == 0 {
		return Roster{}, noStudents()
	}
	l, err := newLayout(header, body, opts)
	if err != nil {
		return Roster{}, err
	}
	people, sample, err := l.people(body, opts)
	if err != nil {
		return Roster{}, err
	}
	if err := l.check(g, above, people); err != nil {
		return Roster{}, err
	}
	return l.enrol(people, sample, newExclusions(opts.Exclude))
}

func noStudents() *Error {
	return refuse(0, "lists no students; export it again")
}

// people returns the rows that stand for someone, and a typical id.
func (l *layout) people(body []row, opts Options) (people []row, sample string, err *Error) {
	first, last := len(body), -1
	for i, r := range body {
		cell := r.cell(l.id.index)
		if l.hasID(r) && !l.repeatsHeader(r) && !isLabel(cell) {
			first, last = min(first, i), i
			if sample == "" || isHash(sample) {
				sample = ID(cell)
			}
		}
	}
	for i, r := range body {
		cell := r.cell(l.id.index)
		switch {
		case l.repeatsHeader(r):
		case !strings.ContainsAny(cell, digits+"@") && headerScore(r, opts) > 1:
			return nil, "", refuse(r.line, "starts a second table with other columns; keep one table in the file")
		case !l.isFurniture(r, sample, i < first, i > first && i < last):
			people = append(people, r)
		}
	}
	if len(people) == 0 {
		return nil, "", noStudents()
	}
	return people, sample, nil
}

func (l *layout) check(g grid, above, people []row) *Error {
	if g.delimited {
		if err := l.checkEnd(g, people); err != nil {
			return err
		}
		if err := l.checkWidths(people); err != nil {
			return err
		}
	}
	if len(l.header.cells) == 0 {
		return l.checkHeaderless(people)
	}
	return l.checkAbove(above, people[0])
}

func (l *layout) enrol(people []row, sample string, excluded exclusions) (Roster, *Error) {
	out := Roster{Column: l.title(l.id)}
	var firstRows []row
	seen := make(map[string]int, len(people))
	for _, r := range people {
		if l.isAbsent(r) || l.isTestAccount(r, sample) || l.isExcluded(r, excluded) {
			out.Skipped++
			continue
		}
		if err := l.checkID(r, sample); err != nil {
			return Roster{}, err
		}
		// A copy lets go of the row's text, which holds names and marks.
		id := strings.Clone(ID(r.cell(l.id.index)))
		at, repeat := seen[id]
		if !repeat {
			at, seen[id] = len(firstRows), len(firstRows)
			firstRows = append(firstRows, r)
			out.People = append(out.People, Person{ID: id, Line: r.line})
		} else if err := l.checkSame(firstRows[at], r); err != nil {
			return Roster{}, err
		}
		if err := l.addTeams(&out.People[at], r); err != nil {
			return Roster{}, err
		}
	}
	if len(out.People) == 0 {
		return Roster{}, refuse(0, "lists no students but test, withdrawn, teaching or excluded ones (%d); export it again, or check exclude", out.Skipped)
	}
	return out, nil
}

func (l *layout) addTeams(p *Person, r row) *Error {
	if l.team < 0 {
		return nil
	}
	teams := []string{r.cell(l.team)}
	// Under a singular header, a comma is part of the team's name.
	if phraseOf(l.header.cell(l.team)).has("|groups|teams|sections|grupos|groupes|gruppen|gruppi|groepen|") {
		teams = strings.Split(strings.ReplaceAll(teams[0], ";", ","), ",")
	}
	for _, team := range teams {
		team = strings.TrimSpace(team)
		switch {
		case identity(team) == "" || phraseOf(team).is("|nogroup|nogroups|noteam|unassigned|"):
		case strings.ContainsRune(team, utf8.RuneError):
			return notUTF8(r, team)
		case len(p.Teams) == maxTeams:
			return refuse(r.line, "a student is in more than the limit of %d teams; check team_column", maxTeams)
		case !slices.Contains(p.Teams, team):
			p.Teams = append(p.Teams, strings.Clone(team))
		}
	}
	return nil
}

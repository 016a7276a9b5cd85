package lab

import (
	"errors"
	"io"
	"os"
	"slices"

	"vclab/internal/roster"
)

// readRoster gives the lab a seat for each student or team in its class list.
func (l *loader) readRoster(t table, lab *Lab) {
	v := t.get("roster")
	before := len(v.faults.found)
	file, _ := v.text()
	var opts roster.Options
	opts.Column, _ = t.get("roster_column").text()
	opts.TeamColumn, _ = t.get("team_column").text()
	excluded, _ := t.get("exclude").list(MaxSeats)
	for _, item := range excluded {
		if written, ok := item.word(); ok {
			opts.Exclude = append(opts.Exclude, written)
		}
	}
	if len(v.faults.found) > before {
		return
	}
	path := resolve(l.dir, file)
	class, err := loadRoster(path, opts)
	if err == nil {
		lab.Roster = &Roster{File: file, Column: class.Column, Skipped: class.Skipped}
		lab.Seats, lab.Roster.Teams, err = seatClass(class.People)
	}
	if refusal, ok := errors.AsType[*roster.Error](err); ok {
		v.fail(refusal.In(path))
	} else if err != nil {
		v.failf("%s: %v", path, err)
	}
}

func loadRoster(path string, opts roster.Options) (roster.Roster, error) {
	// Opening a named pipe would block.
	if err := statFile(path); err != nil {
		return roster.Roster{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return roster.Roster{}, withoutPath(err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, roster.MaxFileSize+1))
	if err != nil {
		return roster.Roster{}, withoutPath(err)
	}
	return roster.Read(data, opts)
}

// seatClass leaves nobody out: a student in no team has a seat alone, and one
// in several is a member of each.
func seatClass(people []roster.Person) (seats []string, teams map[string][]string, err error) {
	isTeam := make(map[string]bool, len(people))
	for _, p := range people {
		names, inTeam := p.Teams, len(p.Teams) > 0
		if !inTeam {
			names = []string{p.ID}
		}
		for _, name := range names {
			seat, err := ParseSeat(name)
			if err != nil {
				return nil, nil, &roster.Error{Line: p.Line, Cause: err.Error() + "; correct it in the file"}
			}
			wasTeam, seen := isTeam[seat]
			if seen && (!wasTeam || !inTeam) {
				return nil, nil, &roster.Error{Line: p.Line, Cause: quote(seat) + " would be the seat of a student alone and of others too; rename the team, or correct the id"}
			}
			if !seen {
				isTeam[seat] = inTeam
				seats = append(seats, seat)
			}
			if members := teams[seat]; inTeam && !slices.Contains(members[max(len(members)-1, 0):], p.ID) {
				if teams == nil {
					teams = map[string][]string{}
				}
				teams[seat] = append(members, p.ID)
			}
		}
	}
	return seats, teams, nil
}

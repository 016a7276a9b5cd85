package lab

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func enrolling(keys string) string { return strings.Replace(intro, "seats = 3", keys, 1) }

func TestEveryoneInARosterHasASeat(t *testing.T) {
	enter(t)
	write(t, "r.csv", "Login,Groups\ns1001,Red\ns1002,\"red, Blue, RED\"\ns1003,\ns1004,Green\n")
	for keys, want := range map[string]Lab{
		"seats = 2\nstaff = ['T1@example.edu', 2]": {Seats: []string{"1", "2", "t1"}},
		"roster = 'r.csv'\nroster_column = 'LOGIN'\nexclude = ['s1002', 'gone']\nstaff = ['s1001', 't1']": {
			Seats: []string{"s1001", "s1003", "s1004", "t1"}, Roster: &Roster{File: "r.csv", Column: "Login", Skipped: 1},
		},
		"roster = 'r.csv'\nteam_column = 'groups'\nexclude = 's1004'": {
			Seats: []string{"red", "blue", "s1003"},
			Roster: &Roster{File: "r.csv", Column: "Login", Skipped: 1, Teams: map[string][]string{
				"red": {"s1001", "s1002"}, "blue": {"s1002"},
			}},
		},
	} {
		got := valid(t, enrolling(keys)).Labs[0]
		if diff := cmp.Diff(want, Lab{Seats: got.Seats, Roster: got.Roster}, addresses); diff != "" {
			t.Errorf("%s:\n%s", keys, diff)
		}
	}
}

func TestBadEnrolmentMakesTheLabInvalid(t *testing.T) {
	enter(t)
	const plain, teams = "roster = 'r.csv'", "roster = 'r.csv'\nteam_column = 'team'"
	for _, c := range []struct{ keys, file, want string }{
		{"", "", "missing; add a line"},
		{plain + "\nseats = 3", "s1001\n", "not both"},
		{"seats = 3\nexclude = ['1']", "", "only to a lab with a roster"},
		{"roster = 'none.csv'", "", "none.csv: no such file"},
		{plain, "", "r.csv: is empty"},
		{plain, "Login,Name\ns1001,A\ns10", "r.csv:3: the file seems cut off"},
		{plain, "<form><input type=password>", "r.csv: is a sign-in page"},
		{teams, "Login,Team\ns1001,\ns1002,s1001\n", "r.csv:3: \"s1001\" would be the seat"},
		{teams, "Login,Team\ns1001,a/b\n", "r.csv:2: seat \"a/b\" has a /"},
		{teams + "\nstaff = 'red'", "Login,Team\ns1001,Red\n", "also the name of a team"},
		{"seats = 20000\nstaff = 't1'", "", "the limit is 20000"},
	} {
		write(t, "r.csv", c.file)
		spec, err := load(t, enrolling(c.keys))
		if err != nil || len(spec.Invalid) != 1 || !strings.Contains(spec.Invalid[0].Err.Error(), c.want) {
			t.Errorf("%s: got %v, %v; want %q", c.keys, spec.Invalid, err, c.want)
		}
	}
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"vclab/internal/reconcile"
)

// shape is a site of one machine a seat.
type shape struct {
	name               string
	hosts, labs, seats int
	// weeks is how much history it has.
	weeks int
	// simulated is set if it is only ever in memory.
	simulated bool
}

var shapes = []shape{
	{name: "small", hosts: 2, labs: 2, seats: 30},
	{name: "1000", hosts: 10, labs: 10, seats: 100},
	{name: "10000", hosts: 100, labs: 100, seats: 100},
	{name: "1x2000", hosts: 20, labs: 1, seats: 2000},
	{name: "300x30", hosts: 90, labs: 300, seats: 30},
	{name: "year", hosts: 100, labs: 100, seats: 100, weeks: 52},
	{name: "2000", hosts: 125, labs: 20, seats: 100, simulated: true},
	{name: "20000", hosts: 1250, labs: 200, seats: 100, simulated: true},
}

func hostName(i int) string { return fmt.Sprintf("h%04d", i) }
func labName(i int) string  { return fmt.Sprintf("lab%03d", i) }

func (s shape) seat(lab, i int) reconcile.Target {
	return reconcile.Target{Lab: labName(lab), Seat: fmt.Sprintf("s%05d", lab*s.seats+i)}
}

// timetabled is the last lab, which has a timetable unless it is the only one.
func (s shape) timetabled() int { return s.labs - 1 }

// write makes the site's lab.toml. Every fifth lab always runs, and the others meet twice a week,
// though not today or tomorrow. All the machines together would nearly fill all hosts but one, which in the test driver have 3 GiB.
func (s shape) write(dir string) error {
	var text strings.Builder
	text.WriteString("timezone = \"UTC\"\n[uplink]\nsubnet = \"100.64.0.0/16\"\n[images.tiny]\nsource = \"disk.raw\"\nready = \"console:READY\"\n")
	for i := range s.hosts {
		fmt.Fprintf(&text, "[hosts.%s]\nuri = %q\npool = %q\ncpu_overcommit = 16\nreserve = { memory = 0 }\nmigration_address = %[1]q\n", hostName(i), uri(dir, i), poolName)
	}
	now := time.Now().UTC()
	for l := range s.labs {
		seats := make([]string, s.seats)
		for i := range seats {
			seats[i] = `"` + s.seat(l, i).Seat + `"`
		}
		fmt.Fprintf(&text, "[labs.%s]\nimage = \"tiny\"\nmemory = \"%dMiB\"\nseats = [%s]\n", labName(l), 2500*(s.hosts-1)/(s.labs*s.seats), strings.Join(seats, ", "))
		session := func(n int) string {
			hour := 8 + n/4%10
			return fmt.Sprintf("%s %02d:00-%02d:00", now.AddDate(0, 0, 2+n%4).Format("Mon"), hour, hour+2)
		}
		if l%5 != 0 {
			fmt.Fprintf(&text, "timetable = { sessions = [%q, %q], from = %s, until = %s }\n", session(l), session(7*l+13),
				now.AddDate(0, 0, -7*s.weeks).Format(time.DateOnly), now.AddDate(0, 0, 7*12).Format(time.DateOnly))
		}
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, "disk.raw"), make([]byte, 4<<10), 0o600), os.WriteFile(filepath.Join(dir, "lab.toml"), []byte(text.String()), 0o600))
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"vclab/internal/reconcile"
	"vclab/scripts/bench.d/served"
)

// campus is a shape on real daemons.
type campus struct {
	shape
	served.Site
	daemons daemons
	column  *column
}

// verb is a command line, in which LAB and SEAT stand for a running lab and one of its seats, and CLASS for a timetabled lab.
type verb struct {
	line string
	// exit is its proper exit code, and says a part of its output.
	exit int
	says string
}

// The test driver offers no KVM, which is all that doctor, explain and capacity then find to say of each host.
var (
	headline = []verb{{line: "status", says: " machines ready."}, {line: "apply", says: "Nothing to do."}}
	reads    = []verb{
		{line: "status --json"}, {line: "status SEAT"}, {line: "validate"}, {line: "plan", says: "Nothing to do."}, {line: "inventory", exit: 3},
		{line: "doctor", exit: 3}, {line: "explain SEAT"}, {line: "capacity CLASS"}, {line: "queue"}, {line: "events"}, {line: "events SEAT"},
		{line: "events --since 1d"}, {line: "report"}, {line: "report CLASS"}, {line: "report --since 365d"}, {line: "access LAB"}, {line: "access --list"}, {line: "trash list"},
		{line: "snapshot list"}, {line: "image list"}, {line: "purge --dry-run"}, {line: "rebalance --dry-run"}, {line: "recover --dry-run"},
	}
	timedOnce = []verb{
		{line: "capacity"}, {line: "access LAB --links"}, {line: "pause"}, {line: "resume"}, {line: "stop SEAT --save", says: "1 saved"}, {line: "stop LAB --save", says: " saved"},
	}
)

// run returns the command's time and peak memory.
func (c *campus) run(v verb) (sample, error) {
	names := strings.NewReplacer("LAB", labName(0), "SEAT", c.seat(0, 1).String(), "CLASS", labName(c.timetabled()))
	cmd, peak := c.Command(strings.Fields(names.Replace(v.line))...), filepath.Join(c.Dir, "peak")
	// A child's own figure would start at this program's.
	cmd = exec.Command("/usr/bin/time", append([]string{"--quiet", "--format=%M", "--output=" + peak}, cmd.Args...)...)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	began := time.Now()
	err := cmd.Run()
	s := sample{took: time.Since(began)}
	if cmd.ProcessState.ExitCode() != v.exit || !strings.Contains(out.String(), v.says) {
		return s, fmt.Errorf("%s: %w: %s", v.line, err, out.Bytes()[max(out.Len()-1000, 0):])
	}
	text, err := os.ReadFile(peak)
	if err == nil {
		_, err = fmt.Sscan(string(text), &s.peakMiB)
	}
	s.peakMiB >>= 10
	return s, err
}

func (c *campus) time(rounds int, verbs ...verb) error {
	for _, v := range verbs {
		for range rounds {
			s, err := c.run(v)
			if err != nil {
				return err
			}
			c.column.add(commands, v.line, s)
		}
	}
	return nil
}

// timeVerbs takes turns between vclab and its peer, so that both meet the same machine.
func (c *campus) timeVerbs(rounds int) error {
	for range rounds {
		if err := errors.Join(c.column.time(commands, peerRow, c.peer), c.time(1, headline...)); err != nil {
			return err
		}
	}
	if c.hosts >= 10 {
		silent := c.daemons[:5]
		silent.signal(syscall.SIGSTOP)
		for _, v := range headline {
			s, err := c.run(verb{line: v.line, exit: 3, says: hostName(4)})
			if c.column.add(commands, v.line+", five hosts silent", s); err != nil {
				return err
			}
		}
		silent.signal(syscall.SIGCONT)
	}
	return c.time(min(rounds, 3), reads...)
}

func (c *campus) peer() error {
	var read atomic.Int64
	err := c.daemons.each(func(d *daemon) error {
		n, err := d.peer()
		read.Add(int64(n))
		return err
	})
	if want := int64(c.labs * c.seats); err == nil && read.Load() != want {
		err = fmt.Errorf("virsh read %d stamps of %d", read.Load(), want)
	}
	return err
}

func (c *campus) timePages() error {
	if err := c.Serve(); err != nil {
		return err
	}
	defer c.Stop()
	var seats []reconcile.Target
	for i := range 5 {
		seats = append(seats, c.seat(0, 2+i))
	}
	students, admin, err := c.SignIn(seats)
	if err != nil {
		return err
	}
	for ; ; time.Sleep(200 * time.Millisecond) {
		metrics, err := admin.Do("GET", "/metrics", "")
		if err != nil {
			return err
		}
		if !slices.Contains(strings.Split(string(metrics), "\n"), "vclab_reconciler_runs_total 0") {
			break
		}
	}
	// No host of the test driver's would admit a booking.
	timings, err := served.TimeRoutes(students[0], admin, nil)
	if err != nil {
		return err
	}
	for _, t := range timings {
		c.column.add(routes, t.Route, sample{took: t.Took})
	}
	for _, b := range students {
		if err := c.column.time(routes, "POST SEAT/stop", func() error { _, err := b.Do("POST", b.Path+"/stop", ""); return err }); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
	used, err := c.Usage()
	c.column.add(routes, "the server's processor time", sample{used.Processor, used.PeakMiB})
	return err
}

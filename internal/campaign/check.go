package campaign

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/testbed"
)

// Rule is something that is checked after each fault. As an error, it means that it was broken.
type Rule string

// The rules.
const (
	KeepsRecords Rule = "a record was lost"
	KeepsDisks   Rule = "a disk was lost"
	RunsOnce     Rule = "a machine ran twice"
	NoOrphans    Rule = "something is orphaned"
	Converges    Rule = "the site did not converge"
	Idles        Rule = "a second apply did something"
	SparesOthers Rule = "somebody else's was touched"
	Fits         Rule = "promises exceed capacity"
	BadFile      Rule = "a bad file was acted on"
	Isolates     Rule = "a card has no filter"
	Sticks       Rule = "a pod changed its host"
)

func (r Rule) Error() string { return string(r) }

func broke(r Rule, format string, args ...any) error {
	return fmt.Errorf("%w: %s", r, fmt.Sprintf(format, args...))
}

// entry is a machine of status, or something in the trash.
type entry struct{ Lab, Seat, Machine, Host, Domain, State, Volume string }

func (e entry) host() int {
	host, _ := strconv.Atoi(strings.TrimPrefix(e.Host, "h"))
	return host
}

func (e entry) machine() string { return e.Lab + "-" + e.Seat + "-" + e.Machine }

type status struct{ Machines []entry }

// check judges the site, which should have converged. It leaves the students at rest.
func (c *Campaign) check(w work) error {
	unanswered := c.awaitEchoes()
	c.rest(true)
	st, statusErr := ask[status](c, "status")
	trash, trashErr := ask[struct{ Trash []entry }](c, "trash", "list")
	var err error
	if c.last, err = c.survey(); errors.Join(err, statusErr, trashErr) != nil {
		return errors.Join(err, statusErr, trashErr)
	}
	echoed, copies := c.students.handIn()
	return errors.Join(
		unanswered, checkCopies(copies), c.checkDisks(w, echoed, trash.Trash), c.checkAccounts(slices.Concat(st.Machines, trash.Trash)),
		c.checkDue(st), c.checkHomes(w), c.checkForeign(), c.checkCapacity(), c.checkFilters(), c.checkIdle())
}

// awaitEchoes lets the students work until every guest has taken a new record.
func (c *Campaign) awaitEchoes() error {
	c.rest(false)
	if since := time.Now(); !eventually(func() bool { return len(c.students.silent(since)) == 0 }) {
		return broke(Converges, "these guests take no record: %v", c.students.silent(since))
	}
	return nil
}

func checkCopies(copies []copyOf) (err error) {
	for i, a := range copies {
		for _, b := range copies[:i] {
			if machineOf(a.Domain) == machineOf(b.Domain) && a.overlaps(b) {
				err = errors.Join(err, broke(RunsOnce, "%s on h%d, and %s on h%d", a.Domain, a.Host, b.Domain, b.Host))
			}
		}
	}
	return err
}

// checkAccounts requires that status or the trash accounts for all that is on the hosts.
func (c *Campaign) checkAccounts(entries []entry) (err error) {
	for _, s := range c.last {
		here := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.host() != s.Host })
		var former []testbed.Domain
		for _, d := range c.last.machines() {
			if slices.ContainsFunc(here, func(e entry) bool { return e.machine() == machineOf(d.Name) }) {
				d.Host = s.Host
				former = append(former, d)
			}
		}
		orphans := slices.DeleteFunc(s.Strays(former, true), func(name string) bool {
			return slices.ContainsFunc(here, func(e entry) bool { return e.Volume == name })
		})
		for _, d := range s.Domains {
			if d.Ours() && !slices.ContainsFunc(here, func(e entry) bool { return e.Domain == d.Name }) {
				orphans = append(orphans, "domain "+d.Name)
			}
		}
		for _, q := range c.bed.QEMUs(s.Host) {
			if !slices.ContainsFunc(s.Domains, func(d testbed.Domain) bool { return d.Name == q.Domain && d.ID > 0 }) {
				orphans = append(orphans, "a QEMU of "+q.Domain)
			}
		}
		if len(orphans) > 0 {
			err = errors.Join(err, broke(NoOrphans, "h%d has %s", s.Host, strings.Join(orphans, ", ")))
		}
	}
	return err
}

// checkDue requires exactly the machines that the files ask for, and that those which should run do.
func (c *Campaign) checkDue(st status) (err error) {
	due := c.due()
	var live, listed []string
	for _, d := range c.last.machines() {
		if d.Stamp.Retired == "" {
			live = append(live, machineOf(d.Name))
		}
		if c.last[d.Host-1].Marks["etc/qemu/"+d.Name+".xml"] == "" {
			err = errors.Join(err, broke(Converges, "%s would not outlast a reboot of its host", d.Target()))
		}
		if due[machineOf(d.Name)] && d.ID <= 0 {
			err = errors.Join(err, broke(Converges, "%s should be running", d.Target()))
		}
	}
	for _, m := range st.Machines {
		listed = append(listed, m.machine())
	}
	want := slices.Sorted(maps.Keys(due))
	if !slices.Equal(slices.Sorted(slices.Values(live)), want) || !slices.Equal(slices.Sorted(slices.Values(listed)), want) {
		err = errors.Join(err, broke(Converges, "the files ask for %v; the hosts have %v, and status lists %v", want, live, listed))
	}
	return err
}

func (c *Campaign) checkHomes(w work) (err error) {
	homes, pods := map[string]int{}, map[string]int{}
	for _, d := range c.last.machines() {
		machine, pod := machineOf(d.Name), d.Stamp.Lab+"/"+d.Stamp.Seat
		if was := c.homes[machine]; was != 0 && was != d.Host && !among(w.moves, machine) {
			err = errors.Join(err, broke(Sticks, "%s was on h%d, and is on h%d", d.Target(), was, d.Host))
		}
		if other := pods[pod]; other != 0 && other != d.Host {
			err = errors.Join(err, broke(Sticks, "%s is split over h%d and h%d", pod, other, d.Host))
		}
		homes[machine], pods[pod] = d.Host, d.Host
	}
	c.homes = homes
	return err
}

func (c *Campaign) checkForeign() error {
	if now := c.last.foreign(); now != c.foreign {
		return broke(SparesOthers, "it was %s, and is %s", c.foreign, now)
	}
	return nil
}

func (c *Campaign) checkCapacity() (err error) {
	for _, host := range hosts {
		if mib := c.last.promised(host); mib > hostMiB {
			err = errors.Join(err, broke(Fits, "h%d has promised %d MiB of %d", host, mib, hostMiB))
		}
	}
	return err
}

// checkFilters requires that the kernel sends what each running card transmits through a filter.
func (c *Campaign) checkFilters() (err error) {
	for _, d := range c.last.machines() {
		if d.ID <= 0 || len(d.Cards) == 0 {
			continue
		}
		rules, unread := c.bed.TryDo("exec", strconv.Itoa(d.Host), "ebtables", "-t", "nat", "-L", "PREROUTING")
		err = errors.Join(err, unread)
		for _, card := range d.Cards {
			if tap := card.Target.Device; !strings.Contains(rules, "-i "+tap+" -j libvirt-I-"+tap) {
				err = errors.Join(err, broke(Isolates, "%s of %s", tap, d.Target()))
			}
		}
	}
	return err
}

func (c *Campaign) checkIdle() error {
	p, err := c.vclab("apply")
	if err == nil && !p.HasSaid("Nothing to do.") {
		err = broke(Idles, "it says %q", p.Stdout.String())
	}
	return errors.Join(err, c.unchanged(Idles))
}

// unchanged requires that the hosts are as at the last survey.
func (c *Campaign) unchanged(r Rule) error {
	now, err := c.survey()
	if err != nil {
		return err
	}
	for i, s := range now {
		if diff := cmp.Diff(c.last[i].Marks, s.Marks); diff != "" {
			err = errors.Join(err, broke(r, "h%d changed:\n%s", s.Host, diff))
		}
	}
	return err
}

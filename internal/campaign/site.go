package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"vclab/internal/testbed"
)

var (
	hosts = []int{1, 2, 3}
	// people are those who may be in the class.
	people = []string{"ada", "bob", "cyd"}
	// firstDay is a Monday. The class meets every day from 09:00 to 11:00.
	firstDay = time.Date(2031, time.January, 6, 0, 0, 0, 0, time.UTC)
)

const (
	configFile, rosterFile, calendarFile = "lab.toml", "class.csv", "class.ics"
	controllerDisk, stateDir             = "controller", "controller/state"

	// A host has room for four machines, so that some moves must be refused.
	machineMiB, hostMiB = 16, 64

	foreignDomain, foreignVolume = "handmade", "handmade.img"

	// patience bounds every wait. It is long because emulated guests may share few processors.
	patience = 2 * time.Minute
)

const labs = `
[images.scribe]
source = "scribe.raw"
ready  = "console:READY"

[labs.class]
image    = "scribe"
memory   = "16MiB"
disk     = "256MiB"
networks = []
roster   = "class.csv"
shutdown_timeout = "1s"
timetable = { calendar = "class.ics" }

[labs.studio]
image  = "scribe"
memory = "16MiB"
disk   = "256MiB"
seats  = 1
shutdown_timeout = "1s"
networks.lan = { subnet = "192.168.50.0/24" }
machines.router = { networks = ["uplink", "lan"] }
machines.client = { networks = ["lan"] }
`

const calendar = `BEGIN:VCALENDAR
VERSION:2.0
PRODID:campaign
BEGIN:VEVENT
UID:class
SUMMARY:Class
DTSTART:20310106T090000Z
DTEND:20310106T110000Z
RRULE:FREQ=DAILY;COUNT=2000
END:VEVENT
END:VCALENDAR
`

// inputs returns what the admin's files should say now.
func (c *Campaign) inputs() map[string]string {
	config := fmt.Sprintf("timezone = \"UTC\"\nstate_dir = %q\n", stateDir)
	for _, i := range hosts {
		config += fmt.Sprintf(`
[hosts.h%d]
uri      = %q
accel    = "tcg"
capacity = { memory = "%dMiB" }
migration_address = "10.77.0.%[1]d"
`, i, c.bed.URI(i), hostMiB)
	}
	roster := "Name,Username,Section\n"
	for _, id := range c.enrolled {
		roster += fmt.Sprintf("\"Student, %s\",%[1]s,A\n", id)
	}
	return map[string]string{configFile: config + labs, rosterFile: roster, calendarFile: calendar}
}

// publish writes the admin's files, but for one that is to stay corrupt.
func (c *Campaign) publish() (err error) {
	for name, text := range c.inputs() {
		if name != c.corrupt {
			err = errors.Join(err, c.put(name, text))
		}
	}
	return err
}

func (c *Campaign) path(name string) string { return filepath.Join(c.dir, name) }

// put replaces a file in one go, since vclab may be reading it.
func (c *Campaign) put(name, text string) error {
	return errors.Join(os.WriteFile(c.path("new"), []byte(text), 0o600), os.Rename(c.path("new"), c.path(name)))
}

// setClock makes vclab's clock show the term's time, and be wrong by so much.
func (c *Campaign) setClock(wrong time.Duration) error {
	now := firstDay.AddDate(0, 0, c.day).Add(15 * time.Hour)
	if c.inSession {
		now = now.Add(-5 * time.Hour)
	}
	return c.put("clock", (now.Sub(c.dawn) + wrong).String())
}

// addForeigner puts somebody else's running domain, and its disk, on h1.
func (c *Campaign) addForeigner() error {
	if err := os.WriteFile(c.bed.HostFile(1, testbed.PoolDir+foreignVolume), guestDisk(), 0o600); err != nil {
		return err
	}
	return errors.Join(
		c.define(1, foreignDomain, machineMiB, "<disk><source file='"+inPool(foreignVolume)+"'/><target dev='hda'/></disk><serial type='null'/>"),
		c.virsh(1, "pool-refresh default; autostart "+foreignDomain+"; start "+foreignDomain))
}

func (c *Campaign) define(host int, name string, mib int, devices string) error {
	const domain = "<domain type='qemu'><name>%s</name><memory unit='MiB'>%d</memory><os><type>hvm</type></os><devices>%s</devices></domain>"
	return errors.Join(c.put("domain.xml", fmt.Sprintf(domain, name, mib, devices)), c.virsh(host, "define", c.path("domain.xml")))
}

func (c *Campaign) virsh(host int, args ...string) error {
	_, err := c.bed.TryVirsh(host, args...)
	return err
}

// do runs one of the testbed's commands on a host.
func (c *Campaign) do(command string, host int, args ...string) error {
	_, err := c.bed.TryDo(append([]string{command, fmt.Sprint(host)}, args...)...)
	return err
}

// start launches vclab. A host has that long to answer it.
func (c *Campaign) start(deadline time.Duration, args ...string) (*testbed.Process, error) {
	cmd := exec.Command(c.binary, slices.Concat(args, []string{"-v", "--deadline", deadline.String()})...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "VCLAB_CONFIG=", "VCLAB_CLOCK="+c.path("clock"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p, err := testbed.Launch(cmd)
	if err == nil {
		c.diary = append(c.diary, p)
	}
	return p, err
}

// finish waits for vclab, which may fail but must neither hang nor crash.
func finish(p *testbed.Process) error {
	switch {
	case !p.EndsWithin(patience):
		_ = p.Cmd.Process.Signal(syscall.SIGQUIT) // it prints where it is
		p.EndsWithin(time.Second)
		p.Kill()
		return broke(Converges, "vclab %s hung", p.Cmd.Args[1])
	case p.Code() == 2:
		return broke(Converges, "vclab %s crashed", p.Cmd.Args[1])
	}
	return nil
}

// try runs a verb that may fail.
func (c *Campaign) try(deadline time.Duration, args ...string) (*testbed.Process, error) {
	p, err := c.start(deadline, args...)
	if err != nil {
		return nil, err
	}
	return p, finish(p)
}

// vclab runs a verb that must succeed.
func (c *Campaign) vclab(args ...string) (*testbed.Process, error) {
	p, err := c.try(time.Minute, args...)
	if err == nil && p.Code() != 0 {
		err = broke(Converges, "vclab %s exits %d, though nothing is broken", strings.Join(args, " "), p.Code())
	}
	return p, err
}

// ask runs a verb that reports, and reads its JSON whatever its exit code.
func ask[T any](c *Campaign, args ...string) (answer T, err error) {
	p, err := c.try(time.Minute, append(args, "--json")...)
	if err == nil && json.Unmarshal([]byte(p.Stdout.String()), &answer) != nil {
		err = broke(Converges, "vclab %s gives no answer", strings.Join(args, " "))
	}
	return answer, err
}

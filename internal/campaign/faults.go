package campaign

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"vclab/internal/testbed"
)

// blow is one fault's circumstances.
type blow struct {
	host int
	// verb is the vclab that is at work, and serve the one that may be doing that for it.
	verb, serve *testbed.Process
}

// fault is a kind of them. Any of its functions may be nil.
type fault struct {
	name string
	// before comes before the work, while the hosts are at rest; strike comes in the middle of it.
	before, strike func(*Campaign, *blow) error
	// mend ends the fault, and does what the documentation asks of an admin afterwards.
	mend func(*Campaign, *blow) error
	// passing is set if it may be mended while vclab is still at work.
	passing bool
}

var faults = []fault{
	{name: "kill-vclab", strike: killVerb},
	{name: "kill-serve", before: startServe, strike: killServe},
	{name: "kill-daemon", strike: onHost("kill"), mend: restartDaemon, passing: true},
	{name: "freeze-daemon", strike: onHost("freeze"), mend: onHost("thaw"), passing: true},
	{name: "partition-host", strike: onHost("partition"), mend: onHost("heal"), passing: true},
	{name: "cut-link", strike: onHost("cut"), mend: onHost("heal"), passing: true},
	{name: "crash-host", strike: onHost("crash"), mend: onHost("restart"), passing: true},
	{name: "fill-pool", strike: fillPool, mend: emptyPool},
	{name: "fill-state-disk", strike: fillStateDisk, mend: emptyStateDisk, passing: true},
	{name: "clock-forward", strike: stepClock(1), mend: correctClock, passing: true},
	{name: "clock-back", strike: stepClock(-1), mend: correctClock, passing: true},
	{name: "corrupt-config", before: corrupt(configFile), mend: correctFiles},
	{name: "corrupt-roster", before: corrupt(rosterFile), mend: correctFiles},
	{name: "corrupt-calendar", before: corrupt(calendarFile), mend: correctFiles},
	{name: "delete-state", strike: deleteState, mend: recoverState},
	{name: "restore-backup", strike: restoreBackup, mend: recoverState},
}

// Kinds names the kinds of fault.
func Kinds() (names []string) {
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

func killVerb(_ *Campaign, b *blow) error {
	b.verb.Kill()
	return nil
}

func startServe(c *Campaign, b *blow) (err error) {
	if b.serve, err = c.start(shortDeadline, "serve", "--listen", "127.0.0.1:0"); err != nil {
		return err
	}
	if !eventually(func() bool { return b.serve.HasSaid("Listening") || b.serve.Ended() }) || b.serve.Ended() {
		return broke(Converges, "vclab serve does not start")
	}
	return nil
}

func killServe(_ *Campaign, b *blow) error {
	if !b.serve.Kill() {
		return broke(Converges, "vclab serve ended by itself")
	}
	return nil
}

func onHost(command string) func(*Campaign, *blow) error {
	return func(c *Campaign, b *blow) error { return c.do(command, b.host) }
}

// restartDaemon first removes libvirt's note of any start that had no QEMU yet, which no call can undo.
func restartDaemon(c *Campaign, b *blow) error {
	notes, err := filepath.Glob(c.bed.HostFile(b.host, "run/libvirt/qemu/*.xml"))
	for _, note := range notes {
		text, unread := os.ReadFile(note)
		if err = errors.Join(err, unread); strings.Contains(string(text), "reason='starting up' pid='0'") {
			c.summary.Unstuck++
			err = errors.Join(err, os.Remove(note))
		}
	}
	return errors.Join(err, c.do("restart", b.host))
}

func (c *Campaign) hostDisk(host int) string { return c.path("disks/" + hostName(host)) }

func fillPool(c *Campaign, b *blow) error {
	// The guests' next records then need room that their disks do not have yet.
	const cluster = 64 << 10
	for machine := range c.homes {
		c.students.skip(machine, cluster/sectorSize)
	}
	return fill(c.hostDisk(b.host), pick(c, []int{0, 0, 16, 64, 256}))
}

func emptyPool(c *Campaign, b *blow) error {
	if err := resize(c.hostDisk(b.host), diskSize); err != nil {
		return err
	}
	return c.startPaused()
}

// startPaused starts what status shows as paused, which vclab leaves to a person.
func (c *Campaign) startPaused() error {
	// A move's machines show as paused only once the daemon has loaded them, and the move has been settled.
	for _, host := range hosts {
		eventually(func() bool {
			const startingUp = "state.state=3\n  state.reason=11"
			states, _ := c.bed.TryVirsh(host, "domstats", "--state", "--nowait")
			return !strings.Contains(states, startingUp)
		})
	}
	if _, err := c.try(time.Minute, "apply"); err != nil {
		return err
	}
	st, err := ask[status](c, "status")
	var paused []string
	for _, m := range st.Machines {
		if m.State == "paused" {
			paused = append(paused, m.Lab+"/"+m.Seat)
		}
	}
	if err == nil && len(paused) > 0 {
		c.summary.Unpaused += len(paused)
		_, err = c.vclab(append([]string{"start"}, paused...)...)
	}
	return err
}

func fillStateDisk(c *Campaign, _ *blow) error {
	return fill(c.path(controllerDisk), pick(c, []int{0, 0, 4, 16}))
}

func emptyStateDisk(c *Campaign, _ *blow) error { return resize(c.path(controllerDisk), diskSize) }

func stepClock(way time.Duration) func(*Campaign, *blow) error {
	const day = 24 * time.Hour
	return func(c *Campaign, _ *blow) error {
		return c.setClock(way * pick(c, []time.Duration{time.Minute, time.Hour, 5 * time.Hour, day, 40 * day, 3650 * day}))
	}
}

func correctClock(c *Campaign, _ *blow) error { return c.setClock(0) }

const signInPage = `<!DOCTYPE html><html><head><title>Sign in</title></head><body><form><input name="username"></form></body></html>`

// cutAt has the text just before which each file is cut off.
var cutAt = map[string]string{configFile: `lan"] }`, rosterFile: `",`, calendarFile: "END:VEVENT"}

func corrupt(file string) func(*Campaign, *blow) error {
	return func(c *Campaign, _ *blow) error {
		text := c.inputs()[file]
		return c.offerBadFile(file, pick(c, []string{"", text[:strings.LastIndex(text, cutAt[file])], signInPage, "\x00\xff\xfe\x01" + text[len(text)/2:]}))
	}
}

// offerBadFile requires apply to complain of a file and leave the hosts as they are.
func (c *Campaign) offerBadFile(file, text string) error {
	c.corrupt = file
	if err := c.put(file, text); err != nil {
		return err
	}
	p, err := c.try(time.Minute, "apply")
	if err != nil {
		return err
	}
	if p.Code() == 0 || !p.HasSaid(file) {
		err = broke(BadFile, "apply does not complain of %s, which is %.60q", file, text)
	}
	return errors.Join(err, c.unchanged(BadFile))
}

func correctFiles(c *Campaign, _ *blow) error {
	c.corrupt = ""
	return c.publish()
}

// backUp copies the state folder, as the documentation says to while no apply runs.
func (c *Campaign) backUp() error {
	c.stoppedInBackup = c.stopped
	return replace(c.path("backup"), c.path(stateDir))
}

func replace(dir, with string) error {
	return errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(with)))
}

// deleteState takes the state from under a vclab that is at work, and that then ends.
func deleteState(c *Campaign, b *blow) error {
	_ = os.RemoveAll(c.path(stateDir)) // vclab may be adding to it
	b.verb.Kill()
	return os.RemoveAll(c.path(stateDir))
}

func restoreBackup(c *Campaign, b *blow) error {
	b.verb.Kill()
	c.stopped = c.stopped || c.stoppedInBackup
	return replace(c.path(stateDir), c.path("backup"))
}

// recoverState also removes the volumes that recover lists as having no domain.
// The checks then show whether anybody's work was on one.
func recoverState(c *Campaign, _ *blow) error {
	recovery, err := ask[struct {
		Orphans  []entry
		Fittings []entry `json:"orphan_fittings"`
	}](c, "recover", "--yes")
	for _, o := range append(recovery.Orphans, recovery.Fittings...) {
		c.summary.SetAside++
		err = errors.Join(err, c.virsh(o.host(), "vol-delete", "--pool", "default", o.Volume))
	}
	return errors.Join(err, c.startPaused())
}

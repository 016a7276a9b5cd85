package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const root, nobody = 0, 65534

// demo is a run of vclab demo by a user with an empty home, and all that it has been seen to start.
type demo struct {
	*process
	home string
	// started maps each descendant's pid to its command line.
	started map[int]string
	// site is its temporary folder.
	site string
}

func startDemo(t *testing.T, user int, args ...string) *demo {
	t.Helper()
	home, err := os.MkdirTemp("/tmp", "home")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	// A copy of the cache saves downloading the kernel on every run.
	must(t, os.CopyFS(filepath.Join(home, ".cache/vclab", filepath.Base(guest)), os.DirFS(guest)))
	must(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, user, user) }))
	cmd := exec.Command(binary, append([]string{"demo", "--deadline=1m"}, args...)...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
	return &demo{process: launch(t, cmd), home: home, started: map[int]string{}}
}

var demoFolder = regexp.MustCompile(`/tmp/vclab-[a-z0-9]{6}\b`)

// follow notes what the demo starts, until it has got that far or has ended.
func (d *demo) follow(enough func() bool) {
	d.t.Helper()
	eventually(d.t, "the demo got far enough", func() bool {
		d.note(d.Cmd.Process.Pid)
		return enough() || d.Ended()
	})
}

func (d *demo) note(parent int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a process may end at any time
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			if line := commandLine(pid); line != "" {
				d.started[pid] = line
				if folder := demoFolder.FindString(line); folder != "" {
					d.site = folder
				}
			}
			d.note(pid)
		}
	}
}

// commandLine is empty if the process has ended.
func commandLine(pid int) string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(line), "\x00", " ")
}

var guestName = regexp.MustCompile(`-name guest=([^,]+)`)

// guests counts the domains for which a QEMU has been seen.
func (d *demo) guests() int {
	names := map[string]bool{}
	for _, line := range d.started {
		if match := guestName.FindStringSubmatch(line); match != nil {
			names[match[1]] = true
		}
	}
	return len(names)
}

// arrivals counts the domains for which a QEMU has been seen on h2, awaiting a running guest.
func (d *demo) arrivals() int {
	names := map[string]bool{}
	for _, line := range d.started {
		if match := guestName.FindStringSubmatch(line); match != nil && strings.Contains(line, " -incoming ") && strings.Contains(line, d.site+"/h2/") {
			names[match[1]] = true
		}
	}
	return len(names)
}

// pressCtrlC signals the whole foreground group, as a terminal does.
func (d *demo) pressCtrlC() { must(d.t, syscall.Kill(-d.Cmd.Process.Pid, syscall.SIGINT)) }

func (d *demo) wantNothingLeft() {
	d.t.Helper()
	for pid, line := range d.started {
		if commandLine(pid) == line {
			d.t.Errorf("process %d is left: %s", pid, line)
		}
	}
	if _, err := os.Stat(d.site); d.site == "" || err == nil {
		d.t.Errorf("the demo's folder %q was never seen, or is left", d.site)
	}
	for pattern, only := range map[string]string{"*": ".cache", ".cache/*": ".cache/vclab"} {
		left, err := fs.Glob(os.DirFS(d.home), pattern)
		must(d.t, err)
		equal(d.t, "files in the home folder", left, []string{only})
	}
}

// tryPortal opens each link that the demo prints, and starts the student's machine.
func (d *demo) tryPortal() {
	d.t.Helper()
	d.follow(func() bool { return d.HasSaid("Press Ctrl-C") })
	open := func(role string) visitor {
		link := regexp.MustCompile(role + `: +(http://\S+)`).FindStringSubmatch(d.Stdout.String())
		if link == nil {
			d.t.Fatalf("there is no link for %s: %s", role, d)
		}
		return openLink(d.t, link[1])
	}
	const seat = "/api/labs/practice/seats/student1"
	student := open("Student")
	student.do("GET", "/api/admin/hosts", 403)
	student.do("POST", seat+"/start", 202)
	student.awaitReady(seat)
	tutor := open("Staff")
	tutor.do("GET", "/api/labs/practice", 200)
	tutor.do("GET", "/labs/intro/seats/1/machines/main/screen.png", 200)
	open("Admin").do("GET", "/api/admin/hosts", 200)
	d.note(d.Cmd.Process.Pid)
}

func TestDemoBootsAClassDrainsAHostAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, user := range map[string]int{"AsRoot": root, "WithoutRoot": nobody} {
		t.Run(name, func(t *testing.T) {
			serve := user == nobody
			d := startDemo(t, user, fmt.Sprint("--serve=", serve))
			d.follow(func() bool { return d.HasSaid("a second lab") })
			equal(t, "guests that ran", d.guests(), 4)
			equal(t, "guests that moved live", d.arrivals(), 2)
			if serve {
				d.tryPortal()
				d.pressCtrlC()
				d.follow(d.Ended)
			}
			d.exits(0).says("4 of 4 machines ready", "Nothing to do.", "2 pods moved.", "h1 is drained")
			_, afterwards, _ := strings.Cut(d.Stdout.String(), "h1 is drained")
			equal(t, "machines shown ready on h2", len(regexp.MustCompile(`h2 +ready`).FindAllString(afterwards, -1)), 4)
			d.wantNothingLeft()
		})
	}
}

func TestInterruptedDemoLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, user := range map[string]int{"AsRoot": root, "WithoutRoot": nobody} {
		t.Run(name, func(t *testing.T) {
			d := startDemo(t, user)
			d.follow(func() bool { return d.guests() > 0 })
			d.pressCtrlC()
			d.follow(d.Ended)
			d.exits(1).says("interrupted")
			d.wantNothingLeft()
		})
	}
}

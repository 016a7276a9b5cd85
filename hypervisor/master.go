package hypervisor

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxSessions leaves one of sshd's default 10 for a session that is still closing.
// Where sshd allows fewer, ssh logs in anew by itself.
const maxSessions = 9

// keepMaster runs its arguments until its input ends, which it does even if
// vclab is killed. The process group is the master's own.
const keepMaster = `exec 3<&0
{ read -r _ <&3; rm -rf "$0"; kill 0; } >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-`

// tellWhy overrides a quieter level in the user's configuration, at which ssh keeps to itself why a forward failed.
var tellWhy = []string{"-o", "LogLevel=INFO"}

// masters are a host's SSH logins, each shared by several connections.
type masters struct {
	// turn is held while logging in, so that those who come meanwhile share the result.
	turn chan struct{}

	mu     sync.Mutex
	open   []*master
	closed bool
}

// master is one login.
type master struct {
	destination string
	// options make an ssh use it.
	options []string
	// process and dir are empty if the login is not ours to keep.
	process *tunnel
	dir     string

	sessions int
}

func newMasters() *masters { return &masters{turn: make(chan struct{}, 1)} }

// shareSSH is runSSH over a login that is already there, if there is one.
func (e endpoint) shareSSH(ctx context.Context, script string, options ...string) (*tunnel, error) {
	m, err := e.masters.join(ctx, e)
	if err != nil {
		return nil, err
	}
	var joined int
	if m.process != nil {
		joined = m.process.stderr.mark()
	}
	t, err := e.runSSH(script, slices.Concat(m.options, options)...)
	if err != nil {
		e.masters.leave(m)
		return nil, err
	}
	t.master, t.joined, t.leave = m.process, joined, sync.OnceFunc(func() { e.masters.leave(m) })
	return t, nil
}

func (ms *masters) join(ctx context.Context, e endpoint) (*master, error) {
	destination := strings.Join(e.sshCommand(""), " ")
	if m := ms.vacancy(destination); m != nil {
		return m, nil
	}
	select {
	case ms.turn <- struct{}{}:
		defer func() { <-ms.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if m := ms.vacancy(destination); m != nil {
		return m, nil
	}
	ms.retireIf((*master).ended)
	m := &master{destination: destination, sessions: 1}
	if err := m.logIn(ctx, e); err != nil {
		m.close()
		return nil, err
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if !ms.closed {
		ms.open = append(ms.open, m)
	}
	return m, nil
}

func (ms *masters) vacancy(destination string) *master {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range ms.open {
		if m.destination == destination && (m.process == nil || m.sessions < maxSessions && !m.ended()) {
			m.sessions++
			return m
		}
	}
	return nil
}

func (ms *masters) leave(m *master) {
	ms.mu.Lock()
	m.sessions--
	last := m.sessions == 0 && !slices.Contains(ms.open, m)
	ms.mu.Unlock()
	if last {
		m.close()
	}
}

// retire lets each login end with its last session. One to a host that went
// silent may be dead without knowing it, or may still carry a move.
func (ms *masters) retire() { ms.retireIf(func(*master) bool { return true }) }

func (ms *masters) retireIf(due func(*master) bool) {
	var kept, unused []*master
	ms.mu.Lock()
	for _, m := range ms.open {
		if !due(m) {
			kept = append(kept, m)
		} else if m.sessions == 0 {
			unused = append(unused, m)
		}
	}
	ms.open = kept
	ms.mu.Unlock()
	for _, m := range unused {
		m.close()
	}
}

func (ms *masters) close() {
	ms.mu.Lock()
	ms.closed = true
	ms.mu.Unlock()
	ms.retire()
}

func (m *master) logIn(ctx context.Context, e endpoint) (err error) {
	settings := e.sshSettings(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if settings["controlmaster"] == "" { // not OpenSSH, or a mistake that the login itself will report
		return nil
	}
	// What the user's configuration does for a shell on the host is not for us.
	m.options = []string{"-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}
	if sharesAlready(ctx, settings) {
		return nil
	}
	if m.dir, err = socketFolder(); err != nil {
		return err
	}
	socket := filepath.Join(m.dir, "ssh")
	argv := e.sshCommand("", slices.Concat(m.options, tellWhy, []string{"-N", "-S", socket, "-o", "ControlMaster=yes", "-o", "ControlPersist=no"})...)
	if m.process, err = e.startTunnel(append([]string{"sh", "-c", keepMaster, m.dir}, argv...)); err != nil {
		return err
	}
	m.options = append(m.options, "-S", socket, "-o", "ControlMaster=no")
	for sleep(ctx, 2*time.Millisecond) {
		if _, err := os.Stat(socket); err == nil {
			return nil
		}
		if isClosed(m.process.exited) {
			return m.process.failure()
		}
	}
	return context.Cause(ctx)
}

func (m *master) ended() bool { return m.process != nil && isClosed(m.process.exited) }

func (m *master) close() {
	if m.process != nil {
		_ = m.process.Close()
	}
	_ = os.RemoveAll(m.dir)
}

// socketFolder makes a private folder whose path suits ssh, which expands % and
// $, and needs a socket's 107 bytes to hold a suffix too.
func socketFolder() (string, error) {
	parent := os.TempDir()
	if len(parent) > 60 || strings.ContainsAny(parent, "%$") {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "vclab")
	if err != nil {
		return "", fmt.Errorf("make a folder for ssh: %w", err)
	}
	return dir, nil
}

// sshSettings is the user's configuration as it applies to this login.
func (e endpoint) sshSettings(ctx context.Context) map[string]string {
	argv := e.sshCommand("", "-G")
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = 100 * time.Millisecond
	out, _ := cmd.Output()
	settings := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[name] = value
	}
	return settings
}

// sharesAlready reports whether the user has a master running, or has ssh start
// one that lasts. One that does not last would be our first connection, and take
// all others with it.
func sharesAlready(ctx context.Context, settings map[string]string) bool {
	path := settings["controlpath"]
	if path == "" {
		return false
	}
	if settings["controlmaster"] == "auto" && settings["controlpersist"] != "no" {
		return true
	}
	c, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err == nil {
		_ = c.Close()
	}
	return err == nil
}

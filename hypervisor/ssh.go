package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// sshCommand is the argument vector of an ssh that logs in with the options, and runs the script if there is one.
// Only the system's ssh honours the user's configuration, agent and jump hosts.
func (e endpoint) sshCommand(script string, options ...string) []string {
	argv := []string{cmp.Or(e.options.Get("command"), "ssh"), "-T", "-e", "none", "-o", "BatchMode=yes"}
	if e.port != "" {
		argv = append(argv, "-p", e.port)
	}
	if e.user != "" {
		argv = append(argv, "-l", e.user)
	}
	if key := e.options.Get("keyfile"); key != "" {
		argv = append(argv, "-i", key)
	}
	if e.flag("no_verify") {
		argv = append(argv, "-o", "StrictHostKeyChecking=no")
	}
	argv = append(append(argv, options...), "--", e.host)
	if script == "" {
		return argv
	}
	// The login shell may be any shell, so it is only asked to run sh.
	return append(argv, "sh -c "+shellQuote(script))
}

// remoteScript joins its standard streams to the daemon's socket.
func (e endpoint) remoteScript() string {
	socket, proxy := e.options.Get("socket"), e.options.Get("proxy")
	nc := shellQuote(cmp.Or(e.options.Get("netcat"), "nc"))
	helper := "exec virt-ssh-helper " + shellQuote(e.helperURI())
	// Without -q0, a netcat that has the option outlives its input.
	netcat := "q=; if " + nc + " -q 2>&1 </dev/null | grep -q 'requires an argument'; then q=-q0; fi; " +
		"exec " + nc + " $q -U " + shellQuote(cmp.Or(socket, "/var/run/libvirt/libvirt-sock"))
	either := func(program, with, without string) string {
		return "if command -v " + program + " >/dev/null 2>&1; then " + with + "; else " + without + "; fi"
	}
	switch {
	case proxy == "native":
		return helper
	case proxy == "netcat" || e.options.Has("netcat"):
		return netcat
	case socket != "":
		return either(nc, netcat, helper) // an old helper ignores the socket
	case e.session:
		return helper // only it can find a session's socket
	default:
		return either("virt-ssh-helper", helper, netcat)
	}
}

// helperURI adds the options by which virt-ssh-helper chooses a socket.
func (e endpoint) helperURI() string {
	uri := e.name
	for _, name := range []string{"mode", "socket"} {
		separator := "?"
		if strings.Contains(uri, separator) {
			separator = "&"
		}
		if value := e.options.Get(name); value != "" {
			uri += separator + name + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
	}
	return uri
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// tunnel is a running ssh.
type tunnel struct {
	io.WriteCloser
	login              endpoint
	cmd                *exec.Cmd
	stdout, stderrPipe *os.File
	stderr             tail
	exited             chan struct{}
	// master is the login that it shares, if that is ours, and leave gives up its place there.
	master *tunnel
	leave  func()
	// joined marks what the master had said before then.
	joined int
}

// dialSSH runs an ssh whose standard streams reach the daemon.
func (e endpoint) dialSSH(ctx context.Context) (io.ReadWriteCloser, error) {
	t, err := e.shareSSH(ctx, e.remoteScript())
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (e endpoint) runSSH(script string, options ...string) (*tunnel, error) {
	return e.startTunnel(e.sshCommand(script, options...))
}

// forwardSSH holds one forward open, on a login of its own: a shared master would keep it for good.
func (e endpoint) forwardSSH(option, forward string) (*tunnel, error) {
	// cat ends with our end of its input, even if we are killed.
	// The user's own forwards cannot be cleared without ours, and fail if their ports are in use.
	return e.runSSH("exec cat", slices.Concat(tellWhy, []string{
		"-o", "ControlPath=none", "-o", "RemoteCommand=none", "-o", "ExitOnForwardFailure=no", "-o", "ClearAllForwardings=no", option, forward,
	})...)
}

func (e endpoint) startTunnel(argv []string) (*tunnel, error) {
	t := &tunnel{login: e, exited: make(chan struct{}), stderr: tail{limit: 2048}, leave: func() {}}
	t.cmd = exec.Command(argv[0], argv[1:]...)
	// In a session of its own it outlives Ctrl-C, so that vclab can finish in order. It also has
	// no terminal, at which the ssh for a jump host would wait: BatchMode does not reach that one.
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	// Not StdoutPipe: Wait would close that with replies still unread.
	var childOut, childErr *os.File
	var err error
	if t.stdout, childOut, err = os.Pipe(); err == nil {
		t.stderrPipe, childErr, err = os.Pipe()
	}
	defer func() { _, _ = childOut.Close(), childErr.Close() }()
	t.cmd.Stdout, t.cmd.Stderr = childOut, childErr
	if err == nil {
		t.WriteCloser, err = t.cmd.StdinPipe()
	}
	if err == nil {
		err = t.cmd.Start()
	}
	if err != nil {
		_, _ = t.stdout.Close(), t.stderrPipe.Close()
		return nil, fmt.Errorf("cannot run %s (%w): install OpenSSH's client", argv[0], rootCause(err))
	}
	go t.watch()
	return t, nil
}

func (t *tunnel) watch() {
	var listener sync.WaitGroup
	listener.Go(func() { _, _ = io.Copy(&t.stderr, t.stderrPipe) })
	_ = t.cmd.Wait() // its stderr says more than its status
	// A master is handed stderr, and may keep it open.
	_ = t.stderrPipe.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	listener.Wait()
	close(t.exited)
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.stdout.Read(p)
	if errors.Is(err, io.EOF) {
		err = t.lastWords()
	}
	return n, err
}

func (t *tunnel) Write(p []byte) (int, error) {
	n, err := t.WriteCloser.Write(p)
	if err != nil {
		err = t.lastWords()
	}
	return n, err
}

func (t *tunnel) lastWords() error {
	select {
	case <-t.exited:
		if t.cmd.ProcessState.Success() {
			return io.EOF // a banner or a warning is no reason
		}
	case <-time.After(500 * time.Millisecond):
	}
	said := t.stderr.String()
	if forward := strings.Contains(said, "forwarding request failed"); t.master != nil && (forward || isClosed(t.master.exited)) {
		said += " " + latestLine(t.master.stderr.since(t.joined), forward)
	}
	if said = printable(said); said == "" {
		return io.EOF
	}
	return &refusal{t.login.explainSSH(said)}
}

// latestLine picks from a master's words, which are for all who share it, the last
// about a forwarded connection, or else the last about the login itself.
func latestLine(said string, forward bool) (latest string) {
	for line := range strings.Lines(said) {
		if strings.Contains(line, ": open failed: ") == forward {
			latest = line
		}
	}
	return latest
}

// failure is lastWords for an ssh that should not have ended.
func (t *tunnel) failure() error {
	if err := t.lastWords(); !errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("ssh ended without a word: check that `ssh -v %s` logs in", t.login.sshTarget())
}

// sshTarget is what a person would type after ssh.
func (e endpoint) sshTarget() string {
	target := e.host
	if e.user != "" {
		target = e.user + "@" + target
	}
	if e.port != "" {
		target = "-p " + e.port + " " + target
	}
	return target
}

var offendingKey = regexp.MustCompile(`Offending \S+ key in (\S+)`)

// explainSSH adds a remedy to what ssh said.
func (e endpoint) explainSSH(said string) string {
	has := func(words string) bool { return strings.Contains(said, words) }
	fix := "check that `ssh " + e.sshTarget() + " virsh version` works without a prompt"
	switch {
	case has("Host key verification failed") && offendingKey.MatchString(said):
		return fmt.Sprintf("the SSH host key of %s is not the one recorded in %s: if the host was reinstalled, remove that line "+
			"and run `ssh %s` once; if not, somebody may be posing as it", e.host, offendingKey.FindStringSubmatch(said)[1], e.sshTarget())
	case has("Host key verification failed"):
		fix = "check the host's key, and record it by running `ssh " + e.sshTarget() + "` once"
	case has("Permission denied ("), has("Too many authentication failures"):
		fix = "install your key with `ssh-copy-id " + e.sshTarget() + "`, and load it into ssh-agent if it has a passphrase"
	case has("Could not resolve hostname"):
		fix = "correct the host name"
	case has("connect to host") && has("Connection refused"):
		fix = "start sshd on the host, or correct the port"
	case has("connect to host"), has("open failed: connect failed") && has("kex_exchange_identification"): // the second is a jump host's
		fix = "check that the host is up, and that its sshd runs"
	case has("open failed: connect failed: Connection refused"):
		fix = "check that something listens at that address"
	case has("open failed: connect failed"):
		fix = "check that the host can reach that address"
	case has("remote port forwarding failed"), has("administratively prohibited"):
		fix = "set AllowTcpForwarding to yes in the host's sshd_config"
	case has("forwarding failed"), has("forwarding request failed"): // a quiet ssh does not say which
		fix = "check that something listens at that address, and that the host's sshd_config has AllowTcpForwarding yes"
	case has("-sock") && has("Permission denied"):
		fix = "add the user to the libvirt group on the host"
	case has("-sock"):
		fix = "start libvirt on the host"
	}
	return fmt.Sprintf("ssh said %q: %s", lastRunes(said, 300), fix)
}

func (t *tunnel) Close() error {
	_ = t.WriteCloser.Close()
	_ = t.cmd.Process.Kill()
	_ = t.stderrPipe.Close()
	<-t.exited
	t.leave()
	return t.stdout.Close()
}

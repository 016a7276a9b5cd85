package hypervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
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

func (e endpoint) remoteScript() string {
	socket, proxy := e.options.Get("socket"), e.options.Get("proxy")
	helper := "exec virt-ssh-helper " + shellQuote(e.name)
	netcat := "exec " + shellQuote(cmp.Or(e.options.Get("netcat"), "nc")) + " -U " +
		shellQuote(cmp.Or(socket, "/var/run/libvirt/libvirt-sock"))
	switch {
	case proxy == "native":
		return helper
	case proxy == "netcat" || socket != "" || e.options.Has("netcat"):
		return netcat
	case e.session:
		return helper // only it can find a session's socket
	default:
		return "if command -v virt-ssh-helper >/dev/null 2>&1; then " + helper + "; else " + netcat + "; fi"
	}
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// tunnel is a running ssh.
type tunnel struct {
	io.WriteCloser
	host   string
	cmd    *exec.Cmd
	stdout *os.File
	stderr tail
	exited chan struct{}
}

// dialSSH runs an ssh whose standard streams reach the daemon.
func (e endpoint) dialSSH() (io.ReadWriteCloser, error) {
	t, err := e.runSSH(e.remoteScript())
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (e endpoint) runSSH(script string, options ...string) (*tunnel, error) {
	argv := e.sshCommand(script, options...)
	t := &tunnel{host: e.host, exited: make(chan struct{}), stderr: tail{limit: 2048}}
	t.cmd = exec.Command(argv[0], argv[1:]...)
	// In a group of its own it outlives Ctrl-C, so that vclab can finish in order.
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A ControlPersist master inherits stderr and keeps it open.
	t.cmd.WaitDelay = 100 * time.Millisecond

	// Not StdoutPipe: Wait would close that with replies still unread.
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("run ssh: %w", err)
	}
	defer func() { _ = childOut.Close() }()
	t.stdout, t.cmd.Stdout, t.cmd.Stderr = stdout, childOut, &t.stderr
	if t.WriteCloser, err = t.cmd.StdinPipe(); err == nil {
		err = t.cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		return nil, fmt.Errorf("cannot run %s (%w): install OpenSSH's client", argv[0], rootCause(err))
	}
	go func() {
		_ = t.cmd.Wait() // its stderr says more than its status
		close(t.exited)
	}()
	return t, nil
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
	case <-time.After(500 * time.Millisecond):
	}
	said := printable(t.stderr.String())
	fix := "check that `ssh " + t.host + " virsh version` works without a prompt"
	switch {
	case said == "":
		return io.EOF
	case strings.Contains(said, "Host key verification failed"):
		fix = "check the host's key, and record it by running `ssh " + t.host + "` once"
	case strings.Contains(said, "Permission denied ("):
		fix = "install your key with ssh-copy-id, and load it into ssh-agent if it has a passphrase"
	case strings.Contains(said, "forwarding failed"), strings.Contains(said, "administratively prohibited"):
		fix = "set AllowTcpForwarding to yes in the host's sshd_config"
	}
	return &refusal{fmt.Sprintf("ssh said %q: %s", lastRunes(said, 300), fix)}
}

func (t *tunnel) Close() error {
	_ = t.WriteCloser.Close()
	_ = t.cmd.Process.Kill()
	<-t.exited
	return t.stdout.Close()
}

package hypervisor

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"time"
)

// login is the way to a shell on the host. Its transport is "unix" if the host is this machine.
func (h *Host) login() (endpoint, error) {
	if h.config.SSH == "" {
		if t := h.endpoint.transport; t != "ssh" && t != "unix" {
			return endpoint{}, fmt.Errorf("there is no login on %s: set its ssh to USER@HOST", h.config.Name)
		}
		return h.endpoint, nil
	}
	u, err := url.Parse("ssh://" + h.config.SSH)
	if err != nil || u.Hostname() == "" || u.Hostname()[0] == '-' {
		return endpoint{}, fmt.Errorf("the ssh of %s must be [USER@]HOST[:PORT], not %q", h.config.Name, h.config.SSH)
	}
	e := endpoint{transport: "ssh", user: u.User.Username(), host: u.Hostname(), port: u.Port(), masters: h.endpoint.masters}
	if h.endpoint.transport == "ssh" {
		e.options = h.endpoint.options // for another transport, no_verify means something else
	}
	return e, nil
}

// Reach opens a TCP connection from the host to an address as the host sees it.
// It lasts until it is closed, and has a CloseWrite method. Over SSH, a failure
// to connect is the error of the first Read.
func (h *Host) Reach(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	var stream duplex
	err := h.openTunnel(ctx, func(ctx context.Context, login endpoint) (err error) {
		if login.transport == "ssh" {
			stream, err = login.shareSSH(ctx, "", "-W", address)
		} else {
			stream, err = login.dialFrom(ctx, address)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// Run runs a short sh script on the host, within the deadline, and returns what it printed.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	login, err := h.login()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.config.Deadline, fmt.Errorf("no reply within %s", h.config.Deadline))
	defer cancel()
	out, err := login.run(ctx, script)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		err = fmt.Errorf("run a command on %s: %w", h.config.Name, err)
	}
	return string(out), err
}

func (e endpoint) run(ctx context.Context, script string) ([]byte, error) {
	if e.transport != "ssh" {
		stderr := &tail{limit: 2048}
		cmd := exec.CommandContext(ctx, "sh", "-c", script)
		cmd.Stderr, cmd.WaitDelay = stderr, 100*time.Millisecond
		out, err := cmd.Output()
		return out, withWords(err, stderr)
	}
	t, err := e.shareSSH(ctx, script)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.Close() }()
	defer context.AfterFunc(ctx, func() { _ = t.Close() })()
	_ = t.CloseWrite()
	out, err := io.ReadAll(t.stdout)
	<-t.exited
	switch status := t.cmd.ProcessState.ExitCode(); status {
	case 0:
		return out, err
	case 255: // ssh's own failure
		return out, t.failure()
	default:
		return out, withWords(fmt.Errorf("exit status %d", status), &t.stderr)
	}
}

func withWords(err error, stderr *tail) error {
	if said := printable(stderr.String()); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, lastRunes(said, 300))
	}
	return err
}

package hypervisor

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// relay carries one connection from the source's loopback to the destination's,
// through this process. The hosts need not reach or trust each other.
type relay struct {
	// entrance is the address to dial on the source.
	entrance string

	listener net.Listener
	dir      string  // holds the listener's socket, if it has one
	inbound  *tunnel // nil if the source is this machine
	outbound duplex
	replies  *bufio.Reader // of outbound
	stop     context.CancelFunc
	carrier  sync.WaitGroup

	mu     sync.Mutex
	broken error
}

// openRelay leads to exit, an address on the destination, until ctx ends. If
// what is there greets its clients, the relay is open only once it has: QEMU
// holds the guest still while it waits for that, which must not include a login.
func openRelay(ctx context.Context, from, to *Host, exit string, greets bool) (*relay, error) {
	r := &relay{}
	ctx, r.stop = context.WithCancel(ctx)
	err := from.openTunnel(ctx, r.listen)
	if err == nil {
		err = to.openTunnel(ctx, func(ctx context.Context, login endpoint) error { return r.dial(ctx, login, exit, greets) })
	}
	if err != nil {
		r.close()
		return nil, err
	}
	r.carrier.Go(func() { r.carry(ctx, to.config.Name) })
	return r, nil
}

// openTunnel runs open in its turn among the logins to the host, and within the deadline.
func (h *Host) openTunnel(ctx context.Context, open func(context.Context, endpoint) error) error {
	login, err := h.login()
	if err != nil {
		return err
	}
	select {
	case h.dials <- struct{}{}:
		defer func() { <-h.dials }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return h.withinDeadline(ctx, func(ctx context.Context) error { return open(ctx, login) })
}

// withinDeadline takes one step in opening a tunnel.
func (h *Host) withinDeadline(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, h.config.Deadline, fmt.Errorf("no reply within %s", h.config.Deadline))
	defer cancel()
	if err := step(ctx); err != nil {
		return fmt.Errorf("open a tunnel on %s: %w", h.config.Name, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

var allocatedPort = regexp.MustCompile(`Allocated port (\d+) for remote forward to /`)

func (r *relay) listen(ctx context.Context, login endpoint) (err error) {
	if login.transport != "ssh" {
		if r.listener, err = net.Listen("tcp", net.JoinHostPort(loopback, "0")); err == nil {
			r.entrance = r.listener.Addr().String()
		}
		return err
	}
	if r.dir, err = socketFolder(); err != nil {
		return err
	}
	socket := filepath.Join(r.dir, "relay")
	if r.listener, err = net.Listen("unix", socket); err != nil {
		return err
	}
	r.inbound, err = login.forwardSSH("-R", loopback+":0:"+socket)
	if err != nil {
		return err
	}
	for sleep(ctx, 5*time.Millisecond) {
		said := r.inbound.stderr.String()
		if m := allocatedPort.FindStringSubmatch(said); m != nil {
			r.entrance = net.JoinHostPort(loopback, m[1])
			return nil
		}
		if strings.Contains(said, "remote port forwarding failed for listen port 0") {
			return &refusal{login.explainSSH(printable(said))}
		}
		if isClosed(r.inbound.exited) {
			return r.inbound.failure()
		}
	}
	return ctx.Err()
}

func (r *relay) dial(ctx context.Context, login endpoint, exit string, greets bool) error {
	out, err := login.dialFrom(ctx, exit)
	if err != nil {
		return err
	}
	r.outbound, r.replies = out, bufio.NewReader(out)
	if greets {
		defer context.AfterFunc(ctx, func() { _ = out.Close() })()
		_, err = r.replies.Peek(1)
	}
	return err
}

// carry notes why it broke before it hangs up, so that the reason is there when QEMU notices.
func (r *relay) carry(ctx context.Context, destination string) {
	defer context.AfterFunc(ctx, func() { _ = r.listener.Close() })()
	in, err := r.listener.Accept()
	_ = r.listener.Close() // QEMU connects once, and nobody else may
	if err != nil {
		return
	}
	hangUp := sync.OnceFunc(func() { _, _ = in.Close(), r.outbound.Close() })
	defer context.AfterFunc(ctx, hangUp)()
	var forth sync.WaitGroup
	forth.Go(func() {
		_, _ = io.Copy(r.outbound, in)
		_ = r.outbound.CloseWrite() // not Close: the last of the memory may still be in ssh
	})
	_, err = io.Copy(in, r.replies)
	if said, ok := errors.AsType[*refusal](err); ok && ctx.Err() == nil {
		r.mu.Lock()
		r.broken = fmt.Errorf("the tunnel to %s broke: %w", destination, said)
		r.mu.Unlock()
	}
	hangUp()
	forth.Wait()
}

// duplex is a stream whose two directions end separately.
type duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

func (t *tunnel) CloseWrite() error { return t.WriteCloser.Close() }

// dialFrom connects to an address as the host sees it.
func (e endpoint) dialFrom(ctx context.Context, address string) (duplex, error) {
	if e.transport == "ssh" {
		// A login of its own keeps a guest's memory from queueing ahead of calls.
		// As a master it would take with it another move's tunnel that had joined it.
		t, err := e.runSSH("", slices.Concat(tellWhy, []string{"-o", "ControlMaster=no", "-W", address})...)
		if err != nil {
			return nil, err
		}
		return t, nil
	}
	c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return c.(*net.TCPConn), nil
}

func (r *relay) err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.broken
}

func (r *relay) close() {
	r.stop()
	if r.listener != nil {
		_ = r.listener.Close()
	}
	r.carrier.Wait()
	if r.inbound != nil {
		_ = r.inbound.Close()
	}
	if r.outbound != nil {
		_ = r.outbound.Close()
	}
	_ = os.RemoveAll(r.dir)
}

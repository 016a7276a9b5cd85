package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// console is an open serial console. It has a connection to itself.
type console struct {
	keys   *io.PipeWriter
	closed atomic.Bool
	hangUp func()
	// ended is closed once no more output will come, and err then says why.
	ended chan struct{}
	err   error
}

// keyboard is the library's end of what is typed. The library first reads it
// when the daemon has granted the console, which is the only sign of that.
type keyboard struct {
	*io.PipeReader
	once    sync.Once
	granted chan struct{}
}

func (k *keyboard) Read(p []byte) (int, error) {
	k.once.Do(func() { close(k.granted) })
	return k.PipeReader.Read(p)
}

// openConsole copies d's output to screen, whose Write must neither block nor
// fail. ctx bounds only the opening.
func (h *Host) openConsole(ctx context.Context, d libvirt.Domain, force bool, screen io.Writer) (*console, error) {
	c, err := h.acquire(ctx)
	if err != nil {
		return nil, err
	}
	var flags uint32
	if force {
		flags = uint32(libvirt.DomainConsoleForce)
	}
	r, w := io.Pipe()
	keys := &keyboard{PipeReader: r, granted: make(chan struct{})}
	con := &console{keys: w, hangUp: c.discard, ended: make(chan struct{})}
	unguard := c.guard(h.patience(), always)
	outcome := c.stream(func() error { return c.DomainOpenConsoleBidirectional(d, nil, keys, screen, flags) })
	go func() {
		defer close(con.ended)
		con.err = <-outcome
		if cause := c.wire.err(); cause != nil {
			con.err = cause
		}
		// Only a refusal, or an end that we asked for, leaves no packets under way.
		if isClosed(keys.granted) && (con.err != nil || !con.closed.Load()) {
			c.discard()
		}
		_ = r.Close()
		unguard()
		h.release(c)
	}()
	select {
	case <-keys.granted:
		return con, nil
	case <-ctx.Done():
		c.discard()
		<-con.ended
		return nil, ctx.Err()
	case <-con.ended:
	}
	if is(con.err, libvirt.ErrOperationFailed) && strings.Contains(con.err.Error(), "Active console session") {
		return nil, ErrConsoleBusy
	}
	if con.err == nil || isClosed(keys.granted) { // granted, and over at once
		return con, nil
	}
	return nil, export(con.err)
}

// close returns once the daemon has freed the console, or soon even if it is frozen.
func (con *console) close() {
	con.closed.Store(true)
	_ = con.keys.Close()
	select {
	case <-con.ended:
	case <-time.After(500 * time.Millisecond):
		con.hangUp()
		<-con.ended
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// terminal is a console for a person.
type terminal struct {
	*console
	unread  tail
	arrived chan struct{}
	verdict func() error
}

// screen is the side of a terminal that the guest writes to.
type screen struct{ *terminal }

func (s screen) Write(p []byte) (int, error) {
	_, _ = s.unread.Write(p)
	select {
	case s.arrived <- struct{}{}:
	default:
	}
	return len(p), nil
}

// Console opens an active domain's serial console. Without force it returns
// ErrConsoleBusy if somebody has it. Read returns io.EOF once the domain stops
// or after Close, and ErrConsoleBusy if somebody takes the console. ctx bounds
// only the opening.
func (h *Host) Console(ctx context.Context, uuid string, force bool) (io.ReadWriteCloser, error) {
	var d libvirt.Domain
	if err := h.read(ctx, func(c *conn) (err error) { d, err = h.running(c, uuid); return err }); err != nil {
		return nil, err
	}
	return h.openTerminal(ctx, d, func(to io.Writer) (*console, error) { return h.openConsole(ctx, d, force, to) })
}

// Serial is Console without force, shared on the Host's Switchboard, and for one inventory.Domain.Run only.
// While booting, the console is left for whoever awaits the guest's answer: Serial then
// only joins them, and returns ErrConsoleBusy if they are not on the Switchboard.
func (h *Host) Serial(ctx context.Context, uuid string, run int32, booting bool) (io.ReadWriteCloser, error) {
	var d libvirt.Domain
	if err := h.read(ctx, func(c *conn) (err error) { d, err = h.running(c, uuid); return err }); err != nil {
		return nil, err
	}
	if d.ID != run {
		return nil, fmt.Errorf("domain %s has been started again", d.Name)
	}
	return h.openTerminal(ctx, d, func(to io.Writer) (*console, error) {
		if !booting {
			return h.shareConsole(ctx, d, to)
		}
		if member := h.joinConsole(d, to); member != nil {
			return member, nil
		}
		return nil, ErrConsoleBusy
	})
}

func (h *Host) openTerminal(ctx context.Context, d libvirt.Domain, open func(io.Writer) (*console, error)) (io.ReadWriteCloser, error) {
	t := &terminal{unread: tail{limit: 1 << 20}, arrived: make(chan struct{}, 1)}
	t.verdict = sync.OnceValue(func() error { return h.whyEnded(context.WithoutCancel(ctx), t.console, d) })
	var err error
	if t.console, err = open(screen{t}); err != nil {
		return nil, err
	}
	return t, nil
}

// whyEnded asks, because a stream ends alike when its domain stops and when it is taken.
func (h *Host) whyEnded(ctx context.Context, con *console, d libvirt.Domain) error {
	switch {
	case con.closed.Load():
		return io.EOF
	case errors.Is(con.err, ErrSilent), errors.Is(con.err, errClosed):
		return con.err
	}
	// QEMU closes the console a moment before libvirt sees it gone.
	for range 20 {
		var stopped bool
		if err := h.await(ctx, func(c *conn) (err error) { stopped, err = c.stopped(d); return err }); err != nil {
			return err
		}
		if stopped {
			return io.EOF
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("%w: somebody else took it", ErrConsoleBusy)
}

// stopped reports whether the run that d was looked up in is over.
func (c *conn) stopped(d libvirt.Domain) (bool, error) {
	now, err := c.DomainLookupByUUID(d.UUID)
	return err != nil || now.ID != d.ID, ignore(err, libvirt.ErrNoDomain)
}

func (t *terminal) Read(p []byte) (int, error) {
	for {
		over := isClosed(t.ended)
		if n := t.unread.take(p); n > 0 || len(p) == 0 {
			return n, nil
		}
		if over {
			return 0, t.verdict()
		}
		select {
		case <-t.arrived:
		case <-t.ended:
		}
	}
}

func (t *terminal) Write(p []byte) (int, error) { return t.keys.Write(p) }

func (t *terminal) Close() error {
	t.close()
	return nil
}

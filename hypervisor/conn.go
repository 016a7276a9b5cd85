package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

// conn is a connection to the daemon. It serves one operation at a time: the
// only way to end a call is to close its connection, which then hurts no other.
type conn struct {
	*libvirt.Libvirt
	wire *wire
}

// wire is the stream under a conn. It notes the daemon's signs of life.
type wire struct {
	stream  io.ReadWriteCloser
	packets *packets
	heard   atomic.Int64 // a time.Duration since epoch
	stalled atomic.Bool  // we are not reading, so silence means nothing

	once  sync.Once
	ended chan struct{}
	cause error // set before ended is closed
}

// epoch lets times be stored atomically, and still be monotonic.
var epoch = time.Now()

var errHungUp = errors.New("the connection was lost: check that libvirt is running")

func (w *wire) touch() { w.heard.Store(int64(time.Since(epoch))) }

func (w *wire) quiet() time.Duration {
	if w.stalled.Load() {
		return 0
	}
	return time.Since(epoch) - time.Duration(w.heard.Load())
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.packets.Read(p)
	if n > 0 {
		w.touch()
	}
	if err != nil {
		w.broke(err)
		return n, io.EOF // the library spins on errors that it takes for temporary
	}
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.stream.Write(p)
	if err != nil {
		w.broke(err)
	} else if n > 32<<10 {
		// Small writes vanish into buffers, but an upload moves only if it is read.
		w.touch()
	}
	return n, err
}

func (w *wire) broke(err error) {
	if _, ok := errors.AsType[*refusal](err); !ok {
		err = errHungUp
	}
	w.end(silent(err))
}

// end makes every call on the wire return. The first cause is the one reported.
func (w *wire) end(cause error) {
	w.once.Do(func() {
		w.cause = cause
		close(w.ended)
		_ = w.stream.Close()
	})
}

// err is nil until the wire has ended.
func (w *wire) err() error {
	if isClosed(w.ended) {
		return w.cause
	}
	return nil
}

// Close is how the library gives up after the daemon refused it. That refusal
// is the error to report, and errDiscarded never hides another.
func (w *wire) Close() error { w.end(errDiscarded); return nil }

var errDiscarded = errors.New("the connection was closed")

// The library wants a net.Conn, but uses none of these.
func (*wire) LocalAddr() net.Addr              { return &net.UnixAddr{} }
func (*wire) RemoteAddr() net.Addr             { return &net.UnixAddr{} }
func (*wire) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*wire) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*wire) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// connect gives up when ctx ends, with its cause.
func (e endpoint) connect(ctx context.Context) (*conn, error) {
	stream, err := e.dial(ctx)
	if errors.Is(err, ErrSilent) {
		return nil, err
	} else if err != nil {
		return nil, silent(err)
	}
	w := &wire{stream: stream, packets: newPackets(stream), ended: make(chan struct{})}
	c := &conn{Libvirt: libvirt.NewWithDialer(dialers.NewAlreadyConnected(w)), wire: w}
	stop := context.AfterFunc(ctx, func() { w.end(context.Cause(ctx)) })
	err = c.ConnectToURI(libvirt.ConnectURI(e.name))
	stop()
	switch cause := w.err(); {
	case cause != nil && !errors.Is(cause, errDiscarded):
		return nil, cause
	case is(err, libvirt.ErrAuthFailed, libvirt.ErrAuthUnavailable, libvirt.ErrAuthCancelled):
		return nil, silent(fmt.Errorf("libvirt refused the login (%w): join the libvirt group on the host; vclab cannot give a password", export(err)))
	case err != nil:
		return nil, silent(fmt.Errorf("libvirt would not open %s (%w): check the uri, and that its driver is installed", e.name, export(err)))
	}
	return c, nil
}

func (c *conn) discard() { c.wire.end(errDiscarded) }

// explain makes a call's error fit to leave the package. If the connection has ended, that is the real reason.
func (c *conn) explain(err error) error {
	if cause := c.wire.err(); err != nil && cause != nil && !errors.Is(cause, errDiscarded) {
		err = cause
	}
	return export(c.explainModular(err))
}

func noReply(within time.Duration) error {
	return silent(fmt.Errorf("no reply within %s: check that the host is up, and restart libvirt if it hangs", within))
}

// guard ends the connection once the daemon has been quiet for limit. While
// patient says so it pings, so that a slow call on a live daemon is not quiet.
// The returned function stops it, and must be called before the next use.
func (c *conn) guard(limit time.Duration, patient func() bool) (stop func()) {
	c.wire.touch()
	stopped := make(chan struct{})
	var wg sync.WaitGroup
	// The alarm outlasts the pinger, whose last call may be the one that hangs.
	pinged := make(chan struct{})
	wg.Go(func() {
		defer close(pinged)
		tick := time.NewTicker(limit / 5)
		defer tick.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-c.wire.ended:
				return
			case <-tick.C:
				if patient() {
					_, _ = c.ConnectGetLibVersion() // served by a priority worker; any reply will do
				}
			}
		}
	})
	wg.Go(func() {
		for left := limit; left > 0; left = limit - c.wire.quiet() {
			select {
			case <-pinged:
				return
			case <-time.After(left):
			}
		}
		c.wire.end(noReply(limit))
	})
	return func() {
		close(stopped)
		wg.Wait()
	}
}

// stream runs a call that carries a stream, and sends its outcome. The call may
// be stuck in reading its input, so the outcome does not wait for it once the
// connection has ended.
func (c *conn) stream(call func() error) <-chan error {
	returned, outcome := make(chan error, 1), make(chan error, 1)
	go func() { returned <- call() }()
	go func() {
		select {
		case err := <-returned:
			outcome <- err
		case <-c.wire.ended:
			outcome <- c.wire.cause
		}
	}()
	return outcome
}

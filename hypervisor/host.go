package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"vclab/inventory"
)

const (
	defaultDeadline = 5 * time.Second
	// maxJobs stays well under the daemon's 20 workers, so that reads find one free.
	maxJobs = 8
	// maxDials stays under sshd's MaxStartups.
	maxDials = 6
	maxIdle  = 12
)

var errClosed = errors.New("the connection to the host was closed")

// Host is one libvirt daemon. Its methods may be called concurrently.
type Host struct {
	config   Config
	endpoint endpoint
	badURI   error
	// switchboard is nil if it shares no consoles.
	switchboard *Switchboard

	life        context.Context
	kill        context.CancelCauseFunc
	jobs, dials chan struct{}
	locks       locks
	agents      agents
	// creating is shared by the creations of volumes, and held alone by a refresh of the pool.
	creating sync.RWMutex

	mu        sync.Mutex
	idle      []*conn
	outage    *outage
	hostname  string
	abilities *inventory.Facts
	addresses []netip.Addr
}

// outage tells the jobs that are queued that the host went silent, so that they
// need not each find out in turn.
type outage struct {
	began chan struct{}
	cause error
}

// New returns a Host that connects when it is first used, and again after a loss.
func New(config Config) *Host {
	config.Deadline = cmp.Or(config.Deadline, defaultDeadline)
	h := &Host{
		config: config,
		jobs:   make(chan struct{}, maxJobs),
		dials:  make(chan struct{}, maxDials),
		outage: &outage{began: make(chan struct{})},
		agents: agents{all: make(chan struct{}, maxAgents), untried: make(chan struct{}, maxUntried)},
	}
	h.endpoint, h.badURI = parseURI(config.URI)
	h.endpoint.masters = newMasters()
	h.life, h.kill = context.WithCancelCause(context.Background())
	return h
}

// Close ends all calls and consoles, without waiting for the daemon.
func (h *Host) Close() {
	h.kill(errClosed)
	h.dropIdle()
	h.endpoint.masters.close()
}

// read runs calls that should be answered at once. Listing domains waits for
// the lock of each one that is starting, so a read is patient during our own jobs.
func (h *Host) read(ctx context.Context, op func(*conn) error) error {
	return h.run(ctx, h.config.Deadline, func() bool { return len(h.jobs) > 0 }, op)
}

// await runs calls that may take as long as the daemon stays alive.
func (h *Host) await(ctx context.Context, op func(*conn) error) error {
	return h.run(ctx, h.patience(), always, op)
}

func (h *Host) patience() time.Duration { return h.config.Deadline * 3 / 2 }

func always() bool { return true }

// work is await for calls that keep one of the daemon's workers busy.
func (h *Host) work(ctx context.Context, op func(*conn) error) error {
	return h.queue(ctx, []chan struct{}{h.jobs}, op)
}

// queue is await, once there is a place in each of the lanes.
func (h *Host) queue(ctx context.Context, lanes []chan struct{}, op func(*conn) error) error {
	h.mu.Lock()
	outage := h.outage
	h.mu.Unlock()
	for _, lane := range lanes {
		select {
		case lane <- struct{}{}:
			defer func() { <-lane }()
		case <-outage.began:
			return outage.cause
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case <-outage.began:
		return outage.cause
	default:
		return h.await(ctx, op)
	}
}

func (h *Host) run(ctx context.Context, limit time.Duration, patient func() bool, op func(*conn) error) error {
	c, done, err := h.borrow(ctx, limit, patient)
	if err != nil {
		return err
	}
	err = op(c)
	done()
	if mayHaveLostDaemon(err) {
		c.discard()
	}
	err = c.explain(err)
	h.release(c)
	h.note(err)
	return err
}

// borrow returns a connection that ends with ctx, or when the daemon goes quiet, until done is called.
func (h *Host) borrow(ctx context.Context, limit time.Duration, patient func() bool) (c *conn, done func(), err error) {
	if c, err = h.acquire(ctx); err != nil {
		return nil, nil, err
	}
	unhook := context.AfterFunc(ctx, func() { c.wire.end(ctx.Err()) })
	unguard := c.guard(limit, patient)
	return c, func() {
		unguard()
		if !unhook() {
			c.wire.end(ctx.Err()) // the hook may not have run yet, and must not hit the next user
		}
	}, nil
}

// acquire returns a connection that nobody else is using.
func (h *Host) acquire(ctx context.Context) (*conn, error) {
	if err := cmp.Or(ctx.Err(), context.Cause(h.life), h.badURI); err != nil {
		return nil, err
	}
	if c := h.takeIdle(); c != nil {
		return c, nil
	}
	c, err := h.dial(ctx)
	if err != nil {
		err = cmp.Or(ctx.Err(), context.Cause(h.life), err)
		h.note(err)
		return nil, err
	}
	// Closing the Host ends the connection, whoever has it by then.
	go func() {
		select {
		case <-h.life.Done():
			c.wire.end(errClosed)
		case <-c.wire.ended:
		}
	}()
	return c, nil
}

func (h *Host) dial(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.config.Deadline, noReply(h.config.Deadline))
	defer cancel()
	defer context.AfterFunc(h.life, cancel)()
	select {
	case h.dials <- struct{}{}:
		defer func() { <-h.dials }()
		return h.endpoint.connect(ctx)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (h *Host) takeIdle() *conn {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.idle = slices.DeleteFunc(h.idle, func(c *conn) bool { return c.wire.err() != nil })
	if len(h.idle) == 0 {
		return nil
	}
	c := h.idle[len(h.idle)-1]
	h.idle = h.idle[:len(h.idle)-1]
	return c
}

func (h *Host) release(c *conn) {
	h.mu.Lock()
	keep := c.wire.err() == nil && len(h.idle) < maxIdle
	if keep {
		h.idle = append(h.idle, c)
	}
	h.mu.Unlock()
	if !keep {
		c.discard()
	}
}

// note acts on silence. The host may come back rebooted or upgraded, so nothing
// learnt about it is kept.
func (h *Host) note(err error) {
	if !errors.Is(err, ErrSilent) {
		return
	}
	h.mu.Lock()
	h.outage.cause = err
	close(h.outage.began)
	h.outage = &outage{began: make(chan struct{})}
	h.hostname, h.abilities = "", nil
	h.mu.Unlock()
	h.dropIdle()
	h.endpoint.masters.retire()
}

func (h *Host) dropIdle() {
	h.mu.Lock()
	idle := h.idle
	h.idle = nil
	h.mu.Unlock()
	for _, c := range idle {
		c.discard()
	}
}

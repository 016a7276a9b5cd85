// Package console shares machines' screens and serial consoles among their viewers, and
// follows each machine from run to run. It knows nothing of HTTP, nor of who may look.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// Host is what consoles need of one.
type Host interface {
	Screen(ctx context.Context, uuid string) (io.ReadWriteCloser, error)
	Serial(ctx context.Context, uuid string, run int32, booting bool) (io.ReadWriteCloser, error)
	Screenshot(ctx context.Context, uuid string) ([]byte, error)
	Close()
}

// Kind is a kind of console.
type Kind string

// The kinds.
const (
	Screen Kind = "screen"
	Serial Kind = "serial"
)

// Run is one run of a machine on one host. Its ID is 0 if the machine is not running.
type Run struct {
	Host hypervisor.Config
	UUID string
	ID   int32
}

// Place is where a machine is, and how it stands until Stale is closed.
type Place struct {
	Run
	State reconcile.State
	Stale <-chan struct{}
}

// machine is a domain under one name. A rename, a loan or a reset may give the name to another.
type machine struct {
	reconcile.Target
	uuid string
}

// Viewer is somebody at a console.
type Viewer struct {
	// Who is their signature in events.
	Who string
	// Tell and Show are never called at the same time. An error from either ends the visit.
	Tell func(Status) error
	Show func([]byte) error
	// Keys has what they send, in pieces that are not used again.
	Keys <-chan []byte
}

const (
	// PerPerson is how many consoles one person may have open.
	PerPerson = 12
	// noteEvery keeps a console that comes back by itself from filling the events.
	noteEvery = 5 * time.Minute
	// keepHost is how long the connections to a host outlast their last use.
	keepHost = 30 * time.Second
)

// ErrTooMany means that the viewer has PerPerson consoles open already.
var ErrTooMany = fmt.Errorf("at most %d consoles may be open at once", PerPerson)

// Desk has the consoles of one site. Its methods may be called concurrently.
type Desk struct {
	Locate func(reconcile.Target) Place
	Dial   func(hypervisor.Config) (Host, error)
	// Note dates and records that a console was opened. If it fails, the console is not shown.
	Note func(store.Event) error

	mu       sync.Mutex
	hosts    map[hypervisor.Config]*station
	visits   map[string]int
	noted    map[store.Event]time.Time
	lines    map[machine]*line
	pictures map[Run]*picture
}

func (d *Desk) lock() {
	d.mu.Lock()
	if d.hosts == nil {
		d.hosts, d.visits, d.noted = map[hypervisor.Config]*station{}, map[string]int{}, map[store.Event]time.Time{}
		d.lines, d.pictures = map[machine]*line{}, map[Run]*picture{}
	}
}

// Visit shows a machine's console until ctx ends, and says how the machine stands whenever that changes.
// A Screen's also ends with its one VNC connection, since the viewer must begin the next afresh.
// Either ends if t comes to name another domain, to which the viewer has yet to be admitted.
func (d *Desk) Visit(ctx context.Context, t reconcile.Target, kind Kind, v Viewer) error {
	defer d.count(v.Who, -1)
	if d.count(v.Who, 1) > PerPerson {
		return ErrTooMany
	}
	tell := v.Tell
	v.Tell = func(s Status) error {
		if s.Open {
			if err := d.note(store.Event{Kind: store.Viewed, Target: t, Who: v.Who, Detail: string(kind)}); err != nil {
				return errors.Join(ErrUnrecorded, err)
			}
		}
		return tell(s)
	}
	m := machine{t, d.Locate(t).UUID}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		d.while(ctx, t, func(p Place) bool { return p.UUID == m.uuid })
		cancel()
	})
	if kind == Screen {
		return d.screen(ctx, m, v)
	}
	return d.serial(ctx, m, v)
}

// ErrUnrecorded means that Note failed.
var ErrUnrecorded = errors.New("the visit could not be recorded")

func (d *Desk) count(who string, more int) int {
	d.lock()
	defer d.mu.Unlock()
	if d.visits[who] += more; d.visits[who] == 0 {
		delete(d.visits, who)
	}
	return d.visits[who]
}

func (d *Desk) note(e store.Event) error {
	d.lock()
	maps.DeleteFunc(d.noted, func(_ store.Event, at time.Time) bool { return time.Since(at) > noteEvery })
	_, lately := d.noted[e]
	d.mu.Unlock()
	if lately {
		return nil
	}
	if err := d.Note(e); err != nil {
		return err
	}
	d.lock()
	defer d.mu.Unlock()
	d.noted[e] = time.Now()
	return nil
}

// station is a host that is in use, or lately was.
type station struct {
	Host
	users int
	idle  *time.Timer
	// cameras admits screenshots, and doors the opening of consoles.
	cameras, doors gate
}

// borrow shares one Host among all consoles on it, apart from the reconciler's.
func (d *Desk) borrow(config hypervisor.Config) (s *station, done func(), err error) {
	d.lock()
	defer d.mu.Unlock()
	if s = d.hosts[config]; s == nil {
		host, err := d.Dial(config)
		if err != nil {
			return nil, nil, err
		}
		s = &station{Host: host, cameras: newGate(), doors: newGate()}
		s.idle = time.AfterFunc(keepHost, func() { d.dismiss(config, s) })
		d.hosts[config] = s
	}
	s.users++
	return s, func() {
		d.lock()
		defer d.mu.Unlock()
		s.users--
		s.idle.Reset(keepHost)
	}, nil
}

func (d *Desk) dismiss(config hypervisor.Config, s *station) {
	d.lock()
	unused := s.users == 0 && d.hosts[config] == s
	if unused {
		delete(d.hosts, config)
	}
	d.mu.Unlock()
	if unused {
		s.Close()
	}
}

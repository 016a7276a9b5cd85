package console

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// scrollback is how much a new viewer is shown, and backlog how far one may fall behind.
	scrollback = 32 << 10
	backlog    = 128 << 10
	// keepLine is how long a console stays open with nobody at it, so that a reload loses nothing.
	keepLine = 10 * time.Second
)

// ErrTooSlow means that a viewer fell too far behind a serial console.
var ErrTooSlow = errors.New("the viewer could not keep up")

// line is the one reader that libvirt allows a serial console. Viewers
// have only a place in its output, so none of them can hold it up.
type line struct {
	keys chan []byte
	// viewers and idle are under the Desk's lock.
	viewers int
	idle    *time.Timer

	mu     sync.Mutex
	status Status
	recent []byte
	// total counts all output, of which recent is the end.
	total int64
	// stale is closed at the next change.
	stale chan struct{}
}

func (d *Desk) join(m machine) (l *line, leave func()) {
	d.lock()
	defer d.mu.Unlock()
	if l = d.lines[m]; l == nil {
		l = &line{keys: make(chan []byte), stale: make(chan struct{})}
		ctx, cancel := context.WithCancel(context.Background())
		var reader sync.WaitGroup
		reader.Go(func() { d.read(ctx, m, l) })
		l.idle = time.AfterFunc(keepLine, func() {
			if d.abandon(m, l) {
				cancel()
				reader.Wait()
			}
		})
		d.lines[m] = l
	}
	l.viewers++
	return l, func() {
		d.lock()
		defer d.mu.Unlock()
		l.viewers--
		l.idle.Reset(keepLine)
	}
}

func (d *Desk) abandon(m machine, l *line) bool {
	d.lock()
	defer d.mu.Unlock()
	unused := l.viewers == 0 && d.lines[m] == l
	if unused {
		delete(d.lines, m)
	}
	return unused
}

// read feeds a line from each run of its machine in turn.
func (d *Desk) read(ctx context.Context, m machine, l *line) {
	for {
		open, err := d.connect(ctx, m, Serial, l.tell)
		if err != nil {
			return
		}
		_ = l.tell(Status{Open: true})
		soonest := time.After(firstRetry)
		d.carry(ctx, m.Target, open, l.keys, l.add)
		_ = l.tell(Status{Text: "Reconnecting…"})
		select {
		case <-soonest:
		case <-ctx.Done():
			return
		}
	}
}

func (l *line) change(apply func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	close(l.stale)
	l.stale = make(chan struct{})
	return nil
}

func (l *line) tell(s Status) error { return l.change(func() { l.status = s }) }

func (l *line) add(output []byte) error {
	return l.change(func() {
		if len(l.recent)+len(output) > 2*backlog {
			l.recent = slices.Delete(l.recent, 0, len(l.recent)-backlog)
		}
		l.recent, l.total = append(l.recent, output...), l.total+int64(len(output))
	})
}

// news is what a viewer has yet to see.
type news struct {
	status Status
	output []byte
	// next is where the viewer then is.
	next  int64
	stale <-chan struct{}
}

// since takes a negative place for that of a new viewer.
func (l *line) since(place int64) (news, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	behind := l.total - place
	if place < 0 {
		behind = min(l.total, scrollback)
	}
	if behind > backlog {
		return news{}, ErrTooSlow
	}
	return news{l.status, slices.Clone(l.recent[int64(len(l.recent))-behind:]), l.total, l.stale}, nil
}

// press drops what is typed while the console is shut, which would otherwise reach the machine's next run.
func (l *line) press(ctx context.Context, typed []byte) {
	for ctx.Err() == nil {
		l.mu.Lock()
		open, stale := l.status.Open, l.stale
		l.mu.Unlock()
		if !open {
			return
		}
		select {
		case l.keys <- typed:
			return
		case <-stale:
		case <-ctx.Done():
		}
	}
}

func (d *Desk) serial(ctx context.Context, m machine, v Viewer) error {
	l, leave := d.join(m)
	defer leave()
	ctx, cancel := context.WithCancel(ctx)
	var typist sync.WaitGroup
	defer typist.Wait()
	defer cancel()
	typist.Go(func() {
		for {
			select {
			case typed := <-v.Keys:
				l.press(ctx, typed)
			case <-ctx.Done():
				return
			}
		}
	})
	return l.follow(ctx, v)
}

// follow shows a viewer nothing until they have been told that it is open, since that is when their visit is noted.
func (l *line) follow(ctx context.Context, v Viewer) error {
	var told Status
	for place := int64(-1); ; {
		n, err := l.since(place)
		if err == nil && n.status != told {
			told, err = n.status, v.Tell(n.status)
		}
		if err == nil && (told.Open || place >= 0) {
			if place = n.next; len(n.output) > 0 {
				err = v.Show(n.output)
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-n.stale:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

package hypervisor

import (
	"context"
	"sync"
)

// locks serialises the work on each named thing.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

// with runs f while nobody else holds name. It gives up waiting when ctx ends.
func (l *locks) with(ctx context.Context, name string, f func() error) error {
	for {
		l.mu.Lock()
		released, taken := l.held[name]
		if !taken {
			break
		}
		l.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	l.held[name] = released
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, name)
		close(released)
	}()
	return f()
}

package control

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"vclab/inventory"
)

// meter adds up the jobs' progress.
type meter struct {
	mu             sync.Mutex
	booting, ready int
	copies         map[[2]string]Copy
}

func (m *meter) count(booting, ready int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.booting += booting
	m.ready += ready
}

// copying notes how far a copy has got. One without a Size is over.
func (m *meter) copying(c Copy) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key := [2]string{c.What, c.Host}; c.Size == 0 {
		delete(m.copies, key)
	} else {
		m.copies[key] = c
	}
}

func (m *meter) read() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Progress{Booting: m.booting, Ready: m.ready, Copies: slices.SortedFunc(maps.Values(m.copies), func(a, b Copy) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.What, b.What))
	})}
}

// tracker reports a copy's progress as its bytes are written to it.
type tracker struct {
	meter *meter
	Copy
}

func (t *tracker) Write(p []byte) (int, error) {
	t.Sent += inventory.Bytes(len(p))
	t.meter.copying(t.Copy)
	return len(p), nil
}

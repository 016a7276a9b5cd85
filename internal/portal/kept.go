package portal

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/inventory"
)

// kept has the reconciler's connections outlast its runs, each of which would otherwise log in again.
type kept struct {
	portal *Portal
	hosts  map[hypervisor.Config]Hypervisor
	since  time.Time
}

// lent is a host for one run.
type lent struct {
	control.Host
	// problem, if set, answers the run's first question.
	problem atomic.Pointer[string]
}

func (*lent) Close() {}

// Observe spares every request a deadline's wait for a host that is known to be down. Its watcher calls for a run once it is back.
func (l *lent) Observe(ctx context.Context, q hypervisor.Query) (inventory.Host, error) {
	if problem := l.problem.Swap(nil); problem != nil {
		return inventory.Host{}, errors.New(*problem)
	}
	return l.Host.Observe(ctx, q)
}

func (k *kept) get(config hypervisor.Config) control.Host {
	if k.hosts[config] == nil {
		k.hosts = with(k.hosts, config, k.portal.Dial(config))
	}
	l := &lent{Host: k.hosts[config]}
	if known := k.portal.knowledge(); known.down[config] {
		l.problem.Store(new(known.seen[config.Name].Problem))
	}
	return l
}

func (k *kept) close() {
	for _, h := range k.hosts {
		h.Close()
	}
	k.hosts = nil
}

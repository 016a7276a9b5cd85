package portal

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

const (
	// pollEvery is how often the state file is checked for other processes' writes, and the least time between Boards.
	pollEvery = 100 * time.Millisecond
	// redrawEvery is for what only the clock changes, and lookEvery for what no event tells of, such as a pool.
	redrawEvery = 5 * time.Second
	lookEvery   = 30 * time.Second
	// listenAgain is the pause before a host that was lost is asked for its events.
	listenAgain = 5 * time.Second
)

// watch keeps the Board up to date, and a watcher on each of the site's hosts.
func (p *Portal) watch(ctx context.Context, wg *sync.WaitGroup) {
	watchers := map[hypervisor.Config]context.CancelFunc{}
	for took := time.Duration(0); ; {
		b := p.Board()
		for _, h := range b.Hosts {
			if watchers[h.Config] == nil {
				ctx, stop := context.WithCancel(ctx)
				watchers[h.Config] = stop
				wg.Go(func() { p.watchHost(ctx, h.Config) })
			}
		}
		for config, stop := range watchers {
			if len(watchers) > len(b.Hosts) && !slices.ContainsFunc(b.Hosts, func(h Host) bool { return h.Config == config }) {
				stop()
				delete(watchers, config)
			}
		}
		// A big site is drawn less often, so that drawing never takes more than a fifth of a processor.
		if !pause(ctx, max(pollEvery, 4*took)) {
			return
		}
		force, began := p.Controller.Now().Sub(b.At) > redrawEvery, time.Now()
		select {
		case <-p.news:
			force = true
		default:
		}
		if err := p.refresh(force); err != nil {
			p.Controller.Log.Error().Err(err).Msg("the pages are out of date")
			pause(ctx, redrawEvery)
		}
		took = min(time.Since(began), time.Second)
	}
}

// watchHost observes a host whenever it tells of a change, however many people are looking.
func (p *Portal) watchHost(ctx context.Context, config hypervisor.Config) {
	host, stirred := p.Dial(config), make(chan struct{}, 1)
	var wg sync.WaitGroup
	defer host.Close()
	defer wg.Wait()
	wg.Go(func() {
		for {
			_ = host.Events(ctx, func() { signal(stirred) }) // the next look says what is wrong
			if signal(stirred); !pause(ctx, listenAgain) {
				return
			}
		}
	})
	for {
		records, began := p.knowledge().records, time.Now()
		seen := p.Controller.Sight(ctx, host, config.Name, &records)
		if ctx.Err() != nil {
			return
		}
		p.count(func(s *Stats) { s.Looks++ })
		p.learn(func(k *knowledge) {
			last, asked := k.seen[config.Name]
			switch {
			case !asked || gist(last) == gist(seen):
			case p.stats.Working && !k.down[config]:
				// It is most likely the reconciler's own doing. catchUp makes sure.
				k.stirred = with(k.stirred, config.Name, true)
			default:
				signal(p.work)
			}
			if down := asked && !last.Answered && !seen.Answered; down != k.down[config] {
				k.down = with(k.down, config, down)
			}
			k.seen = with(k.seen, config.Name, seen)
		})
		if !pause(ctx, max(pollEvery, min(2*time.Since(began), time.Second))) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-stirred:
		case <-time.After(lookEvery):
		}
	}
}

// catchUp calls for another run if a host changed during the last one, after that had looked at it.
func (p *Portal) catchUp() {
	p.learn(func(k *knowledge) {
		for host := range k.stirred {
			if gist(k.seen[host]) != k.gists[host] {
				signal(p.work)
			}
		}
		k.stirred = nil
	})
}

var gistSeed = maphash.MakeSeed()

// gist is the same for two looks at a host between which nothing happened that the reconciler acts on.
func gist(h inventory.Host) uint64 {
	type state struct {
		uuid  string
		power inventory.Power
		run   int32
	}
	sum := maphash.Comparable(gistSeed, h.Answered)
	for _, d := range h.Domains {
		sum += maphash.Comparable(gistSeed, state{d.UUID, d.Power, d.Run})
	}
	return sum
}

// with returns a copy of a map that has one more entry.
func with[K comparable, V any](old map[K]V, key K, value V) map[K]V {
	m := make(map[K]V, len(old)+1)
	maps.Copy(m, old)
	m[key] = value
	return m
}

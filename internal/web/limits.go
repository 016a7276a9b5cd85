package web

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"vclab/internal/portal"
)

// Limits bound what clients may cost. docs/serve.md states the defaults.
type Limits struct {
	BodyBytes, HeaderBytes int
	// These do not apply to a websocket once it is open.
	HeaderTime, ReadTime, WriteTime, IdleTime time.Duration
	Connections                               int
	// Sockets is how many websockets one person may have open.
	Sockets int
	// Requests and SignIns are by person. Failures are by address, and never stand in the way of a good credential.
	Requests, SignIns, Failures Allowance
}

// Allowance is Burst at once, and then one Every so often.
type Allowance struct {
	Burst int
	Every time.Duration
}

// DefaultLimits suit a few thousand students.
func DefaultLimits() Limits {
	return Limits{
		BodyBytes: 64 << 10, HeaderBytes: 32 << 10, Connections: 10_000, Sockets: 64,
		HeaderTime: 10 * time.Second, ReadTime: 30 * time.Second, WriteTime: time.Minute, IdleTime: time.Minute,
		Requests: Allowance{1000, 10 * time.Millisecond}, SignIns: Allowance{20, 10 * time.Second}, Failures: Allowance{100, time.Second},
	}
}

// buckets give each key an Allowance of its own.
type buckets[K comparable] struct {
	mu    sync.Mutex
	of    map[K]*rate.Limiter
	swept time.Time
}

// mostBuckets bounds the memory that a flood from many addresses takes. Beyond it, a new key has no allowance.
const mostBuckets = 50_000

func (b *buckets[K]) allow(key K, a Allowance) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := time.Now(); now.Sub(b.swept) > time.Minute {
		b.swept = now
		maps.DeleteFunc(b.of, func(_ K, l *rate.Limiter) bool { return l.Tokens() >= float64(l.Burst()) })
	}
	if b.of == nil {
		b.of = map[K]*rate.Limiter{}
	}
	if b.of[key] == nil && len(b.of) < mostBuckets {
		b.of[key] = rate.NewLimiter(rate.Every(a.Every), a.Burst)
	}
	return b.of[key] != nil && b.of[key].Allow()
}

// tally is what people and addresses have used of their Limits.
type tally struct {
	requests, signIns buckets[portal.Person]
	failures          buckets[netip.Prefix]
	complaints        buckets[struct{}]

	mu      sync.Mutex
	sockets map[portal.Person]int
}

// fail counts a bad credential against an address, or against its /64, all of which one machine may use.
func (t *tally) fail(from netip.Addr, a Allowance) (allowed bool) {
	network, _ := from.Prefix(min(from.BitLen(), 64))
	return t.failures.allow(network, a)
}

// addSockets returns how many a person then has.
func (t *tally) addSockets(p portal.Person, n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sockets == nil {
		t.sockets = map[portal.Person]int{}
	}
	if t.sockets[p] += n; t.sockets[p] == 0 {
		delete(t.sockets, p)
	}
	return t.sockets[p]
}

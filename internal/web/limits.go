package web

import (
	"maps"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"vclab/internal/portal"
)

// Limits bound what clients may cost. docs/limits.md states the defaults.
type Limits struct {
	BodyBytes, HeaderBytes int
	// These do not apply to a websocket once it is open.
	HeaderTime, ReadTime, WriteTime, IdleTime time.Duration
	// Crowd is how many of the Connections one address may have, websockets and the proxy's apart.
	Connections, Crowd int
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
		BodyBytes: 64 << 10, HeaderBytes: 32 << 10, Connections: 10_000, Crowd: 5000, Sockets: 64,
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
	sockets           counts[portal.Person]
	connections       counts[netip.Prefix]
}

// networkOf returns an address, or its /64, all of which one machine may use.
func networkOf(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

// counts say how many of something each key has open.
type counts[K comparable] struct {
	mu sync.Mutex
	of map[K]int
}

// add returns the new count.
func (c *counts[K]) add(key K, n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.of == nil {
		c.of = map[K]int{}
	}
	if c.of[key] += n; c.of[key] == 0 {
		delete(c.of, key)
	}
	return c.of[key]
}

// limitCrowd keeps one address from taking all the connections.
func (s *Server) limitCrowd(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		from := peerAddress(conn.RemoteAddr().String())
		if s.tally.connections.add(networkOf(from), 1) > s.Limits.Crowd && !s.Portal.Board().Site.Serve.IsProxy(from) {
			conn.Close()
		}
	case http.StateHijacked, http.StateClosed:
		s.tally.connections.add(networkOf(peerAddress(conn.RemoteAddr().String())), -1)
	}
}

package hypervisor

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/digitalocean/go-libvirt"
)

// Switchboard lets the Hosts that it makes share each serial console, of which libvirt allows one reader.
// A Boot and a person then both hear the guest, whichever came first. Those that reach one machine also share
// its limit on logins under way. The zero value is ready to use.
type Switchboard struct {
	mu      sync.Mutex
	parties map[extension]*party
	dials   map[string]chan struct{} // by URI
}

// New is the package's New, for a Host on this switchboard.
func (s *Switchboard) New(config Config) *Host {
	h := New(config)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dials == nil {
		s.dials = map[string]chan struct{}{}
	}
	s.dials[config.URI] = cmp.Or(s.dials[config.URI], h.dials)
	h.switchboard, h.dials = s, s.dials[config.URI]
	return h
}

// extension names one run of a domain.
type extension struct {
	uri  string
	uuid libvirt.UUID
	run  int32
}

// party is a console with all who listen to it. It ends if the Host that opened it is closed.
type party struct {
	*console
	mu      sync.Mutex
	screens map[*console]io.Writer
	recent  tail
}

func (p *party) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, screen := range p.screens {
		_, _ = screen.Write(output)
	}
	return p.recent.Write(output)
}

// shareConsole is openConsole without force, but joins a console that is open on the switchboard.
func (h *Host) shareConsole(ctx context.Context, d libvirt.Domain, screen io.Writer) (*console, error) {
	s, at := h.switchboard, extension{h.config.URI, d.UUID, d.ID}
	if s == nil {
		return h.openConsole(ctx, d, false, screen)
	}
	if member := h.joinConsole(d, screen); member != nil {
		return member, nil
	}
	p := &party{screens: map[*console]io.Writer{}, recent: tail{limit: 32 << 10}}
	var err error
	if p.console, err = h.openConsole(ctx, d, false, p); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.parties == nil {
		s.parties = map[extension]*party{}
	}
	s.parties[at] = p
	return s.seat(at, p, screen), nil
}

// joinConsole returns nil unless d's console is open on the switchboard.
func (h *Host) joinConsole(d libvirt.Domain, screen io.Writer) *console {
	s, at := h.switchboard, extension{h.config.URI, d.UUID, d.ID}
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.parties[at]; p != nil && !isClosed(p.ended) {
		return s.seat(at, p, screen)
	}
	return nil
}

// seat returns a console of the member's own, which begins with the party's recent output. The caller holds s.mu.
func (s *Switchboard) seat(at extension, p *party, screen io.Writer) *console {
	r, w := io.Pipe()
	gone := make(chan struct{})
	member := &console{keys: w, hangUp: sync.OnceFunc(func() { close(gone) }), ended: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = io.WriteString(screen, p.recent.String())
	p.screens[member] = screen
	go func() {
		if _, err := io.Copy(p.keys, r); err == nil { // or else the party is ending
			member.hangUp()
		}
	}()
	go func() {
		defer close(member.ended)
		select {
		case <-gone:
		case <-p.ended:
			member.err = p.err
		}
		_ = r.Close()
		if s.unseat(at, p, member) {
			p.close()
		}
	}()
	return member
}

func (s *Switchboard) unseat(at extension, p *party, member *console) (last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.screens, member)
	if last = len(p.screens) == 0; last && s.parties[at] == p {
		delete(s.parties, at)
	}
	return last
}

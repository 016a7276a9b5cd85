package console

import (
	"context"
	"sync"
	"time"
)

const (
	// briskCalls is how many calls a gate admits at once while they answer within slowCall.
	// With the reconciler's own logins, that stays under sshd's MaxStartups.
	briskCalls = 3
	// slowCall is how long a call keeps its place among those, so that a hung guest delays no other for longer.
	slowCall = time.Second
	// mostCalls counts the slow too: each may hold one of the daemon's 20 workers, or a whole picture.
	mostCalls = 6
)

// gate bounds the calls of one kind that are under way on a host.
type gate struct{ all, brisk chan struct{} }

func newGate() gate { return gate{make(chan struct{}, mostCalls), make(chan struct{}, briskCalls)} }

func (g gate) enter(ctx context.Context) (leave func(), err error) {
	select {
	case g.all <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	g.brisk <- struct{}{} // within slowCall
	stepAside := sync.OnceFunc(func() { <-g.brisk })
	slow := time.AfterFunc(slowCall, stepAside)
	return func() {
		slow.Stop()
		stepAside()
		<-g.all
	}, nil
}

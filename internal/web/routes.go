// Package web is the portal over HTTP: its pages, its API and its consoles.
package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/rs/zerolog"

	"vclab/internal/auth"
	"vclab/internal/portal"
)

// Server answers for one site.
type Server struct {
	Portal *portal.Portal
	Keeper *auth.Keeper
	Log    zerolog.Logger
	// Limits are DefaultLimits if they are zero.
	Limits Limits

	tally     tally
	discovery discovery
	audience  audience

	meters meters
}

// route is a pattern of http.ServeMux, with its handler. Who may use it follows from the pattern, so that no handler can forget to check:
// with {seat}, that seat's people, its lab's staff and admins; with {lab} alone, that lab's staff and admins;
// with a part that is "admin", admins; and otherwise anybody who has signed in. A {machine} must be the seat's.
type route struct {
	pattern string
	handle  http.HandlerFunc
	// public is set if it needs no sign-in. Its handler then has no caller.
	public bool
}

func (s *Server) routes() []route {
	return slices.Concat(s.signInRoutes(), s.pageRoutes(), s.apiRoutes(), s.consoleRoutes())
}

// caller is who a request is from, and what its path names. All of it has been checked.
type caller struct {
	portal.Person
	Role  portal.Role
	Board *portal.Board
	// These are nil unless the pattern has them.
	Lab     *portal.Lab
	Pod     *portal.Pod
	Machine *portal.Machine
}

type callerKey struct{}

// callerOf takes the context of a request to a route that is not public. That context also ends soon after the
// caller's credential expires or is revoked, or their role is lost, or the server shuts down: a websocket must end with it.
func callerOf(ctx context.Context) caller { return *ctx.Value(callerKey{}).(*caller) }

// takeCaller is callerOf for a request that lasts, and leaves no Board in its context: else each
// socket would keep alive the Board on which it was opened, and a thousand would keep a thousand.
func takeCaller(ctx context.Context) caller {
	held := ctx.Value(callerKey{}).(*caller)
	c := *held
	*held = caller{Person: c.Person, Role: c.Role}
	return c
}

package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"vclab/internal/auth"
	"vclab/internal/lab"
	"vclab/internal/portal"
)

// denial is an answer that the guard gives in a handler's place.
type denial struct {
	status      int
	title, text string
}

func (d *denial) Error() string { return d.text }

var (
	errSignIn    = &denial{http.StatusUnauthorized, "Sign in", "Open your personal link, or send an API token as Authorization: Bearer."}
	errNotValid  = &denial{http.StatusUnauthorized, "Sign in", "That link, token or sign-in is not valid: it may have expired, or been revoked."}
	errNotYours  = &denial{http.StatusForbidden, "Not yours", "This is not open to you. If it should be, ask your lab's staff."}
	errStranger  = &denial{http.StatusForbidden, "Account not accepted", "Your account is not one of this campus's."}
	errCrossSite = &denial{http.StatusForbidden, "Refused", "This request came from another site."}
	errInClear   = &denial{http.StatusForbidden, "Refused", "This server is reached only through its proxy."}
	errNoSuch    = &denial{http.StatusNotFound, "Not found", "There is no such lab, seat or machine."}
	errTooLarge  = &denial{http.StatusRequestEntityTooLarge, "Too large", "The request's body is too large."}
	errWrongHost = &denial{http.StatusMisdirectedRequest, "Wrong address", "This server does not go by that name; its admin sets that with url in [serve]."}
	errTooMany   = &denial{http.StatusTooManyRequests, "Too many requests", "Wait a moment, and try again."}
	errBroken    = &denial{http.StatusServiceUnavailable, "Cannot sign in", "Sign-ins cannot be checked just now; try again shortly."}
)

// recheckEvery is how often the caller of a request that goes on, such as a websocket, is judged again.
const recheckEvery = time.Second

// guard lets through to a route only those whom its pattern admits.
func (s *Server) guard(rt route) http.HandlerFunc {
	if rt.public {
		return rt.handle
	}
	need := needOf(rt.pattern)
	return func(w http.ResponseWriter, r *http.Request) {
		shown := s.proofOf(r)
		named := path{r.PathValue("lab"), r.PathValue("seat"), r.PathValue("machine")}
		c, err := s.admit(shown, need, named)
		if c.ID != "" && !s.tally.requests.allow(c.Person, s.Limits.Requests) {
			err = errTooMany
		}
		if err == nil && isUpgrade(r) {
			defer s.tally.sockets.add(c.Person, -1)
			if s.tally.sockets.add(c.Person, 1) > s.Limits.Sockets {
				err = errTooMany
			}
		}
		if err != nil {
			s.deny(w, r, err)
			return
		}
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), callerKey{}, &c))
		defer cancel()
		role := c.Role
		var recheck func()
		recheck = func() {
			if now, err := s.admit(shown, need, named); ctx.Err() != nil || err != nil || now.Role < role {
				cancel()
				return
			}
			time.AfterFunc(recheckEvery, recheck)
		}
		defer time.AfterFunc(recheckEvery, recheck).Stop()
		rt.handle(w, r.WithContext(ctx))
	}
}

// needOf returns the least role that a pattern admits.
func needOf(pattern string) portal.Role {
	switch parts := strings.Split(pattern, "/"); {
	case slices.Contains(parts, "admin"):
		return portal.Admin
	case slices.Contains(parts, "{seat}"):
		return portal.Student
	case slices.Contains(parts, "{lab}"):
		return portal.Staff
	}
	return portal.Nobody
}

// path is what a request's path names.
type path struct{ lab, seat, machine string }

// admit judges the role before it looks for the seat, so that a refusal says nothing of which seats there are.
func (s *Server) admit(shown proof, need portal.Role, named path) (c caller, err error) {
	c.Board = s.Portal.Board()
	if c.Person, err = s.identify(shown, c.Board.Site.Serve); err != nil {
		return c, err
	}
	if c.Role = c.Board.Role(c.Person, named.lab, named.seat); c.Role < need {
		return c, errNotYours
	}
	c.Lab, c.Pod = c.Board.Lab(named.lab), c.Board.Pod(named.lab, named.seat)
	if c.Pod != nil {
		c.Machine = c.Pod.Machine(named.machine)
	}
	if named.lab != "" && c.Lab == nil || named.seat != "" && c.Pod == nil || named.machine != "" && c.Machine == nil {
		return c, errNoSuch
	}
	return c, nil
}

// proof is what a request shows of who it is from: a secret, or the name that the proxy gave.
type proof struct {
	kind         auth.Kind
	secret, name string
}

func (s *Server) proofOf(r *http.Request) proof {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		// A proxy that signs people in may pass on a token of its own.
		if token = strings.TrimSpace(token); strings.HasPrefix(token, "vclab_") || clientOf(r).user == "" {
			return proof{kind: auth.Token, secret: token}
		}
	}
	if name := clientOf(r).user; name != "" {
		return proof{name: name}
	}
	if cookie, err := r.Cookie(cookieName(r, signInCookie)); err == nil {
		return proof{kind: auth.Cookie, secret: cookie.Value}
	}
	return proof{}
}

func (s *Server) identify(shown proof, settings lab.Serve) (portal.Person, error) {
	switch {
	case shown.name != "" && settings.UserHeader != "":
		id, ok := settings.PersonID(shown.name)
		if !ok {
			return portal.Person{}, errStranger
		}
		return portal.Person{ID: id}, nil
	case shown.kind == "":
		return portal.Person{}, errSignIn
	}
	c, err := s.Keeper.Check(shown.kind, shown.secret)
	return c.Person, err
}

// deny answers a program with a problem document (RFC 9457), and a browser with a page.
func (s *Server) deny(w http.ResponseWriter, r *http.Request, err error) {
	from := clientOf(r).address
	d, ok := errors.AsType[*denial](err)
	switch {
	case ok:
	case !errors.Is(err, auth.ErrInvalid):
		d = errBroken
		s.Log.Error().Err(err).Msg("check a credential")
	case s.tally.failures.allow(networkOf(from), s.Limits.Failures):
		d = errNotValid
	default:
		d = errTooMany
	}
	// Only the pattern is logged: a path or a query holds whatever the client put there.
	s.Log.Debug().Stringer("from", from).Str("route", r.Pattern).Int("status", d.status).Msg("refused a request")
	switch d.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="vclab"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "10")
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/api/") || isUpgrade(r) || d == errWrongHost || d == errInClear:
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(d.status)
		_ = json.NewEncoder(w).Encode(struct {
			Title  string `json:"title"`
			Status int    `json:"status"`
			Detail string `json:"detail"`
		}{http.StatusText(d.status), d.status, d.text})
	case d == errSignIn:
		s.signInPage(w, r, d.status, "")
	case d == errNotValid, errors.Is(err, auth.ErrInvalid):
		// Even an address that has had too many failures is shown the way in.
		s.signInPage(w, r, d.status, "Your link or your sign-in has expired, or is no longer valid.")
	default:
		s.notice(w, r, d.status, d.title, d.text)
	}
}

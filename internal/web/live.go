package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
)

// heartbeat keeps proxies from closing a quiet socket. static/live.js takes a longer silence for a lost one.
const heartbeat = 25 * time.Second

// livePage is a page that keeps itself up to date. Its "main" has an element with the id "live" around the template of that name.
type livePage[T any] struct {
	view  view[T]
	frame func(caller) frame
	draw  func(caller, url.Values) T
	// watch returns a function that says whether a caller's Board may look different from the last that it was given.
	watch func() func(caller) bool
	// gap is the least time between two drawings.
	gap time.Duration
}

// routes returns the page's, and its websocket's. That has the same path under /live, and so the same guard.
func (p livePage[T]) routes(s *Server, path string) []route {
	return []route{
		{pattern: "GET " + path, handle: func(w http.ResponseWriter, r *http.Request) { p.serve(s, w, r) }},
		{pattern: "GET /live" + path, handle: func(w http.ResponseWriter, r *http.Request) { p.follow(s, w, r) }},
	}
}

func (p livePage[T]) serve(s *Server, w http.ResponseWriter, r *http.Request) {
	c := callerOf(r.Context())
	f := p.frame(c)
	f.Styles, f.Scripts = append(f.Styles, "pages.css"), append(f.Scripts, "live.js", "actions.js")
	p.view.render(s, w, r, http.StatusOK, f, p.draw(c, r.URL.Query()))
}

// follow sends the "live" template whenever it comes out differently, and an empty message as a heartbeat.
func (p livePage[T]) follow(s *Server, w http.ResponseWriter, r *http.Request) {
	c, query := takeCaller(r.Context()), r.URL.Query()
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // it has answered
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, expel := context.WithCancel(conn.CloseRead(r.Context()))
	defer expel()
	v := &viewer{caller: c, changed: p.watch(), news: make(chan caller, 1), expel: expel}
	defer s.audience.join(s.Portal, v)()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	var sent [sha256.Size]byte
	for err == nil {
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
			err = sendMessage(ctx, conn, websocket.MessageText, nil)
		case now := <-v.news:
			var html bytes.Buffer
			if err := p.view.parsed().ExecuteTemplate(&html, "live", p.draw(now, query)); err != nil {
				s.Log.Error().Err(err).Str("page", p.frame(now).Title).Msg("a page could not be drawn")
				return
			}
			sum := sha256.Sum256(html.Bytes())
			if err = ctx.Err(); err == nil && sum != sent {
				sent, err = sum, sendMessage(ctx, conn, websocket.MessageText, html.Bytes())
			}
			select {
			case <-ctx.Done():
			case <-time.After(p.gap):
			}
		}
	}
}

// watchAll is for a page that shows something of every lab.
func watchAll() func(caller) bool { return func(caller) bool { return true } }

package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"vclab/hypervisor"
	"vclab/internal/console"
	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func (s *Server) consoleRoutes() []route {
	const machine = "GET /labs/{lab}/seats/{seat}/machines/{machine}/"
	desk := &console.Desk{
		Locate: s.locateMachine, Dial: s.dialConsoles,
		Note: func(e store.Event) error {
			e.At = s.Portal.Controller.Now()
			return s.Portal.Controller.Store.Note(e)
		},
	}
	return []route{
		{pattern: machine + "screen", handle: s.consolePage(console.Screen)},
		{pattern: machine + "serial", handle: s.consolePage(console.Serial)},
		{pattern: machine + "screen/socket", handle: s.consoleSocket(desk, console.Screen)},
		{pattern: machine + "serial/socket", handle: s.consoleSocket(desk, console.Serial)},
		{pattern: machine + "screen.png", handle: s.screenshot(desk)},
		{pattern: "GET /lib/novnc/{file...}", handle: s.serveNoVNC},
		{pattern: "GET /lib/xterm.js", handle: s.serveXterm},
		{pattern: "GET /lib/xterm.css", handle: s.serveXtermStyle},
	}
}

func (s *Server) locateMachine(t reconcile.Target) console.Place {
	b := s.Portal.Board()
	place := console.Place{State: reconcile.StatePending, Stale: b.Stale}
	pod := b.Pod(t.Lab, t.Seat)
	if pod == nil {
		return place
	}
	m, host := pod.Machine(t.Machine), slices.IndexFunc(b.Hosts, func(h portal.Host) bool { return h.Name == pod.Host })
	if m != nil && host >= 0 {
		place.State, place.Run = m.State, console.Run{Host: b.Hosts[host].Config, UUID: m.UUID, ID: m.Run}
	}
	return place
}

func (s *Server) dialConsoles(config hypervisor.Config) (console.Host, error) {
	if host, ok := s.Portal.Dial(config).(console.Host); ok {
		return host, nil
	}
	return nil, fmt.Errorf("consoles are %w", hypervisor.ErrUnsupported)
}

func (c caller) machineTarget() reconcile.Target {
	return reconcile.Target{Lab: c.Pod.Lab, Seat: c.Pod.Seat, Machine: c.Machine.Name}
}

type consolePage struct {
	reconcile.Target
	Screen   bool
	Kind     console.Kind
	Machines []portal.Machine
	// Back is the page that has the pod's buttons. Visiting is set if the seat is not the viewer's own.
	Back     string
	Visiting bool
	// Missing says what the server must install first.
	Missing string
}

var consoleView = newView[consolePage]("console.html")

func (s *Server) consolePage(kind console.Kind) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := callerOf(r.Context())
		page := consolePage{
			Target: c.machineTarget(), Screen: kind == console.Screen, Kind: kind, Machines: c.Pod.Machines, Back: "/",
			Visiting: !slices.Contains(c.Board.Seats(c.Person), c.Pod), Missing: libraryFor(kind, c.Board.Site.Serve).missing(),
		}
		if page.Visiting {
			page.Back = labPath(page.Lab)
		}
		f := frame{Title: fmt.Sprintf("%s, %s", page.Target, kind), Styles: []string{"console.css"}, Wide: true}
		if page.Missing == "" {
			f.Scripts = []string{"console-" + string(kind) + ".js"}
		}
		consoleView.render(s, w, r, http.StatusOK, f, page)
	}
}

func (s *Server) screenshot(desk *console.Desk) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		target := callerOf(r.Context()).machineTarget()
		png, err := desk.Picture(r.Context(), target)
		if err != nil {
			s.Log.Debug().Err(err).Stringer("machine", target).Msg("no screenshot")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "image/png")
		_, _ = w.Write(png) // the viewer has gone
	}
}

// consoleSocket sends each console.Status as JSON in a text message. The console's own bytes go both ways in binary ones.
func (s *Server) consoleSocket(desk *console.Desk, kind console.Kind) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Only these outlast the opening, so that the socket keeps no Board alive.
		c := takeCaller(r.Context())
		target, who, role := c.machineTarget(), c.Signature(), c.Role
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return // Accept has answered
		}
		ctx, cancel := context.WithCancel(r.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		defer func() { _ = socket.CloseNow() }()
		keys := make(chan []byte, 1)
		wg.Go(func() {
			defer cancel()
			readKeys(ctx, socket, keys)
		})
		wg.Go(func() {
			defer cancel()
			pingViewer(ctx, socket)
		})
		tell := func(status console.Status) error {
			if role < portal.Staff {
				status.Fault = ""
			}
			message, _ := json.Marshal(status) // it holds nothing that can fail
			return sendMessage(ctx, socket, websocket.MessageText, message)
		}
		show := func(output []byte) error { return sendMessage(ctx, socket, websocket.MessageBinary, output) }
		err = desk.Visit(ctx, target, kind, console.Viewer{Who: who, Tell: tell, Show: show, Keys: keys})
		switch {
		case errors.Is(err, console.ErrTooMany):
			_ = tell(console.Status{Text: fmt.Sprintf("You have %d consoles open. This one opens when you close another.", console.PerPerson)})
		case errors.Is(err, console.ErrUnrecorded):
			s.Log.Error().Err(err).Msg("open a console")
		}
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
}

func readKeys(ctx context.Context, socket *websocket.Conn, keys chan<- []byte) {
	for {
		_, typed, err := socket.Read(ctx)
		if err != nil {
			return
		}
		select {
		case keys <- typed:
		case <-ctx.Done():
			return
		}
	}
}

// pingViewer returns once the browser has gone, which a closed laptop does without a word.
func pingViewer(ctx context.Context, socket *websocket.Conn) {
	for err := error(nil); err == nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(socketPatience):
		}
		bounded, cancel := context.WithTimeout(ctx, socketPatience)
		err = socket.Ping(bounded)
		cancel()
	}
}

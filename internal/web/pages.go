package web

import (
	"net/http"
	"slices"

	"vclab/internal/portal"
)

func (s *Server) pageRoutes() []route {
	const seat = "/labs/{lab}/seats/{seat}"
	routes := []route{
		{pattern: "GET /static/{file}", handle: s.serveStatic, public: true},
		{pattern: "GET /{$}", handle: s.firstPage},
		{pattern: "GET /live/{$}", handle: func(w http.ResponseWriter, r *http.Request) { seatsLive.follow(s, w, r) }},
		{pattern: "GET /admin/reports", handle: s.reportsHandler()},
	}
	for _, verb := range []portal.Verb{portal.Start, portal.Stop, portal.Extend, portal.Reset, portal.Undo, portal.Book, portal.Cancel} {
		routes = append(routes, route{pattern: "POST " + seat + "/" + string(verb), handle: s.submit(verb)})
	}
	return slices.Concat(routes, seatsLive.routes(s, seat), classesLive.routes(s, "/labs"), labLive.routes(s, "/labs/{lab}"), adminLive.routes(s, "/admin"))
}

// firstPage shows a person's seats, and sends those who have none to where their work is.
func (s *Server) firstPage(w http.ResponseWriter, r *http.Request) {
	c := callerOf(r.Context())
	if len(c.Board.Seats(c.Person)) > 0 {
		seatsLive.serve(s, w, r)
		return
	}
	switch taught := c.Board.Taught(c.Person); {
	case c.Board.Role(c.Person, "", "") == portal.Admin:
		http.Redirect(w, r, "/admin", http.StatusSeeOther)
	case len(taught) == 1:
		http.Redirect(w, r, labPath(taught[0].Name), http.StatusSeeOther)
	case len(taught) > 1:
		http.Redirect(w, r, "/labs", http.StatusSeeOther)
	default:
		seatsLive.serve(s, w, r)
	}
}

package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"vclab/internal/portal"
)

//go:embed templates
var templates embed.FS

// view is a kind of page, drawn from a T. Its file in templates/ defines "main", which is put in the layout:
//
//	var helpView = newView[help]("help.html")
//	helpView.render(s, w, r, http.StatusOK, frame{Title: "Help", Scripts: []string{"help.js"}, Wide: true}, help{})
type view[T any] struct{ parsed func() *template.Template }

// newView takes the page's file, and those of templates that it shares. They are parsed at first use, so that no other verb pays.
func newView[T any](files ...string) view[T] {
	paths := []string{"templates/layout.html"}
	for _, f := range files {
		paths = append(paths, "templates/"+f)
	}
	return view[T]{sync.OnceValue(func() *template.Template {
		funcs := template.FuncMap{"static": staticPath, "labPath": labPath, "seatPath": seatPath, "machinePath": machinePath}
		return template.Must(template.New("layout.html").Funcs(funcs).ParseFS(templates, paths...))
	})}
}

// frame is what the layout needs to know of a page.
type frame struct {
	Title string
	// Scripts and Styles name files in static/. Scripts are loaded as modules.
	Scripts, Styles []string
	// Wide gives the page the window's full width, and the height that the header leaves, as a flex column.
	Wide bool
}

type framed[T any] struct {
	frame
	Site string
	// Who is empty if nobody has signed in.
	Who  string
	Nav  []link
	Data T
}

type link struct {
	Text, Path string
	Current    bool
}

// render works with or without a caller.
func (v view[T]) render(s *Server, w http.ResponseWriter, r *http.Request, status int, f frame, data T) {
	page := framed[T]{frame: f, Data: data}
	if c, ok := r.Context().Value(callerKey{}).(*caller); ok && c.Board != nil {
		page.Site, page.Who, page.Nav = c.Board.Site.Name, c.ID, navigation(*c, r.URL.EscapedPath())
	}
	var out bytes.Buffer
	if err := v.parsed().Execute(&out, page); err != nil {
		s.Log.Error().Err(err).Str("page", f.Title).Msg("a page could not be drawn")
		http.Error(w, "This page could not be drawn.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(out.Bytes()) // the viewer has gone
}

func navigation(c caller, path string) (links []link) {
	if len(c.Board.Seats(c.Person)) > 0 {
		links = append(links, link{"My labs", "/", path == "/"})
	}
	if len(c.Board.Taught(c.Person)) > 0 {
		links = append(links, link{"Classes", "/labs", strings.HasPrefix(path, "/labs")})
	}
	if c.Board.Role(c.Person, "", "") == portal.Admin {
		links = append(links, link{"Site", "/admin", path == "/admin"}, link{"Reports", "/admin/reports", path == "/admin/reports"})
	}
	return links
}

func labPath(lab string) string { return "/labs/" + url.PathEscape(lab) }

func seatPath(lab, seat string) string { return labPath(lab) + "/seats/" + url.PathEscape(seat) }

func machinePath(lab, seat, machine string) string {
	return seatPath(lab, seat) + "/machines/" + url.PathEscape(machine)
}

type noticePage struct {
	Title, Text string
	// Back is the path of the page that led here, if that is known.
	Back string
}

var noticeView = newView[noticePage]("notice.html")

// notice answers with a page that says one thing. It needs no caller.
func (s *Server) notice(w http.ResponseWriter, r *http.Request, status int, title, text string) {
	noticeView.render(s, w, r, status, frame{Title: title}, noticePage{Title: title, Text: text})
}

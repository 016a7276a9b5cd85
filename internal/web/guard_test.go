package web

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"vclab/internal/auth"
	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/inventory"
)

// guardedLabs have had their term, so no test waits for a guest to boot.
const guardedLabs = `
[labs.a]
image = "tiny"
memory = "1GiB"
timetable = { sessions = ["Tue 09:00-11:00"], from = 2020-01-06, until = 2020-01-10 }
seats = ["s1", "s2"]
staff = ["ta"]
[labs.b]
image = "tiny"
memory = "1GiB"
timetable = { sessions = ["Tue 09:00-11:00"], from = 2020-01-06, until = 2020-01-10 }
seats = ["s1"]
staff = ["tb"]
`

var (
	seatOwner  = portal.Person{ID: "s1", Lab: "a"}
	classmate  = portal.Person{ID: "s2", Lab: "a"}
	namesake   = portal.Person{ID: "s1", Lab: "b"}
	ownStaff   = portal.Person{ID: "ta"}
	otherStaff = portal.Person{ID: "tb"}
	siteAdmin  = portal.Person{ID: "root", Admin: true}
)

// guardedSite has the labs a and b, after the given tables.
func guardedSite(t *testing.T, tables string, adjust ...func(*Server)) *testSite {
	t.Helper()
	return serveSite(t, portaltest.New(t, 1, 8*inventory.GiB, tables+guardedLabs).Start(), adjust...)
}

// reply is a whole response.
type reply struct {
	status int
	header http.Header
	body   string
}

// exchange sends a request, such as "GET /", with headers that are written as on the wire.
func (s *testSite) exchange(c *http.Client, request, body string, headers ...string) reply {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	if strings.HasPrefix(target, "/") {
		target = s.URL + target
	}
	r, err := http.NewRequest(method, target, strings.NewReader(body))
	s.must(err)
	for _, h := range headers {
		if name, value, _ := strings.Cut(h, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Add(name, value)
		}
	}
	response, err := c.Do(r)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (s *testSite) expectStatus(want int, c *http.Client, request string, headers ...string) reply {
	s.t.Helper()
	got := s.exchange(c, request, "", headers...)
	if got.status != want {
		s.t.Errorf("%s with %q: %d, not %d", request, headers, got.status, want)
	}
	return got
}

func asBearer(secret string) string { return "Authorization: Bearer " + secret }

// bothWays returns the headers that show a new token and a new cookie.
func (s *testSite) bothWays(p portal.Person, life time.Duration) []string {
	return []string{asBearer(s.secret(auth.Token, p, life)), "Cookie: vclab=" + s.secret(auth.Cookie, p, life)}
}

var upgradeHeaders = []string{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="}

// requestFor fills in a route's pattern.
func requestFor(pattern, lab, seat string) string {
	if strings.HasPrefix(pattern, "/") {
		pattern = "GET " + pattern
	}
	pattern = strings.NewReplacer("{lab}", lab, "{seat}", seat, "{machine}", "main", "{$}", "").Replace(pattern)
	return regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, "1")
}

func TestEveryRouteRefusesWhomItShould(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "", func(s *Server) { s.Limits.Failures.Burst, s.Limits.Requests.Burst = 1e6, 1e6 })
	c, gone := s.stranger(), portal.Person{ID: "gone", Admin: true}
	revoked := s.bothWays(gone, time.Hour)
	for _, shown := range revoked {
		s.expectStatus(http.StatusOK, c, "GET /api/me", shown)
	}
	s.revoke(gone)
	link := s.secret(auth.Link, siteAdmin, time.Hour)
	invalid := slices.Concat(revoked, s.bothWays(siteAdmin, -time.Second), []string{
		"X-Remote-User: root", asBearer("vclab_token_GUESS"), asBearer(link), "Cookie: vclab=" + link,
	})
	others := slices.Concat(s.bothWays(classmate, time.Hour), s.bothWays(namesake, time.Hour), s.bothWays(otherStaff, time.Hour))
	owner, staff := s.bothWays(seatOwner, time.Hour), s.bothWays(ownStaff, time.Hour)
	for _, rt := range s.Server.routes() {
		request := requestFor(rt.pattern, "a", "s1")
		if rt.public {
			continue
		}
		var outsiders []string
		switch {
		case strings.Contains(rt.pattern, "/admin"):
			outsiders = slices.Concat(others, owner, staff)
		case strings.Contains(rt.pattern, "{seat"):
			outsiders = others
		case strings.Contains(rt.pattern, "{lab"):
			outsiders = slices.Concat(others, owner)
		}
		for _, manner := range [][]string{nil, upgradeHeaders} {
			for _, shown := range invalid {
				s.expectStatus(http.StatusUnauthorized, c, request, append(manner, shown)...)
			}
			for _, shown := range outsiders {
				existing := s.expectStatus(http.StatusForbidden, c, request, append(manner, shown)...)
				for _, unreal := range []string{requestFor(rt.pattern, "a", "nobody"), requestFor(rt.pattern, "none", "s1")} {
					if got := s.expectStatus(http.StatusForbidden, c, unreal, append(manner, shown)...); got.body != existing.body {
						t.Errorf("%s tells that there is no such seat", unreal)
					}
				}
			}
		}
	}
	for _, shown := range append(invalid[:4], append(others, owner...)...) {
		if _, secret, _ := strings.Cut(shown, "vclab_"); strings.Contains(s.log.String(), secret) {
			t.Errorf("the log has %s", secret)
		}
	}
}

func TestPublicRoutesNameNothingOfTheSite(t *testing.T) {
	t.Parallel()
	open := regexp.MustCompile(`^(POST /sign(in|out)|GET /(signin(/campus|/callback)?|healthz|openapi\.json|favicon\.ico|(static|novnc|xterm|vendor)/.*))$`)
	for _, rt := range guardedSite(t, "").Server.routes() {
		if rt.public && (!open.MatchString(rt.pattern) || needOf(rt.pattern) != portal.Nobody) {
			t.Errorf("%s needs no sign-in", rt.pattern)
		}
	}
}

func TestCrossSiteRequestsFailOnEveryRoute(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	c, cookie := s.stranger(), s.bothWays(siteAdmin, time.Hour)[1]
	for _, rt := range s.Server.routes() {
		request := requestFor(rt.pattern, "a", "s1")
		for _, from := range []string{"Origin: https://other.example", "Origin: http://127.0.0.1:1", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
			headers := []string{cookie, from}
			if strings.HasPrefix(request, "GET") {
				headers = append(headers, upgradeHeaders...)
			}
			s.expectStatus(http.StatusForbidden, c, request, headers...)
		}
		s.expectStatus(http.StatusMisdirectedRequest, c, request, cookie, "Host: rebound.example")
	}
	s.expectStatus(http.StatusOK, c, "GET /api/me", cookie, "Host: localhost")
}

func TestRolesReachWhatIsTheirs(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "[serve]\nadmins = [\"listed\"]\n")
	for _, c := range []struct {
		who     portal.Person
		pattern string
		seat    string
		want    int
	}{
		{seatOwner, apiSeatPath, "s1", http.StatusOK},
		{portal.Person{ID: "s1"}, apiSeatPath, "s1", http.StatusOK},
		{ownStaff, apiSeatPath, "s2", http.StatusOK},
		{ownStaff, apiLabPath, "", http.StatusOK},
		{ownStaff, apiSeatPath, "nobody", http.StatusNotFound},
		{siteAdmin, adminPath + "/hosts", "", http.StatusOK},
		{portal.Person{ID: "listed"}, adminPath + "/hosts", "", http.StatusOK},
		{portal.Person{ID: "listed", Lab: "a"}, adminPath + "/hosts", "", http.StatusForbidden},
	} {
		s.expectStatus(c.want, s.client(c.who), requestFor(c.pattern, "a", c.seat))
	}
}

func TestAnswersCarryTheSecurityHeaders(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	for _, request := range []string{"GET /signin", "GET /api/me", "GET /api/admin/hosts", "GET /nothing"} {
		h := s.exchange(s.client(seatOwner), request, "").header
		if policy := h.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'self';") || strings.Contains(policy, "script-src") ||
			!strings.Contains(policy, "frame-ancestors 'none'") || h.Get("X-Content-Type-Options") != "nosniff" || h.Get("Referrer-Policy") != "same-origin" {
			t.Errorf("%s has the headers %v", request, h)
		}
	}
}

// socketServer puts behind the site's guard a websocket for seats, which lasts as long as its context.
func (s *testSite) socketServer() *httptest.Server {
	rt := route{pattern: "GET /{lab}/{seat}", handle: func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			<-conn.CloseRead(r.Context()).Done()
			_ = conn.CloseNow()
		}
	}}
	mux := http.NewServeMux()
	mux.Handle(rt.pattern, s.Server.guard(rt))
	server := httptest.NewServer(s.Server.screen(mux))
	s.t.Cleanup(server.Close)
	return server
}

// openSocket returns a context that ends with the websocket.
func (s *testSite) openSocket(address, header string) (context.Context, error) {
	name, value, _ := strings.Cut(header, ": ")
	conn, _, err := websocket.Dial(context.Background(), address, &websocket.DialOptions{HTTPHeader: http.Header{name: {value}}}) //nolint:bodyclose // Dial does
	if err != nil {
		return nil, err
	}
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn.CloseRead(context.Background()), nil
}

func TestWebsocketEndsWithItsCredentialOrRole(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	address := s.socketServer().URL + "/a/s1"
	site, _ := url.Parse(s.URL)
	sockets := map[string]context.Context{}
	for cause, header := range map[string]string{
		"revoked link": "Cookie: " + s.client(seatOwner).Jar.Cookies(site)[0].String(),
		"lost role":    asBearer(s.token(ownStaff)),
		"expiry":       asBearer(s.secret(auth.Token, siteAdmin, 1500*time.Millisecond)),
	} {
		open, err := s.openSocket(address, header)
		s.must(err)
		sockets[cause] = open
	}
	lasting, err := s.openSocket(address, asBearer(s.token(siteAdmin)))
	s.must(err)

	all, err := s.Server.Keeper.List()
	s.must(err)
	// As vclab access does, from beside the server.
	other := &auth.Keeper{Store: s.Controller.Store, Now: time.Now}
	s.must(other.Revoke(slices.DeleteFunc(all, func(c auth.Credential) bool { return c.Kind != auth.Link }), "test"))
	s.Write(strings.Replace(guardedLabs, `staff = ["ta"]`, "", 1))
	s.Reload()
	for cause, open := range sockets {
		select {
		case <-open.Done():
		case <-time.After(10 * time.Second):
			t.Errorf("a websocket outlasted its %s", cause)
		}
	}
	if lasting.Err() != nil {
		t.Error("a good credential's websocket ended too")
	}
}

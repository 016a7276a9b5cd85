package web

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"vclab/internal/auth"
	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/internal/store"
)

// testSite is a portaltest site on a loopback port, served as vclab serve does it.
type testSite struct {
	*portaltest.Site
	Server *Server
	URL    string
	// Shutdown returns once the server has stopped. The end of the test calls it too.
	Shutdown func()

	t   testing.TB
	log logBuffer
}

// serveSite serves a site that has been started, once the Server has been adjusted:
//
//	site := serveSite(t, portaltest.New(t, 1, 8*inventory.GiB, tables).Start())
//	response, err := site.client(portal.Person{ID: "1", Lab: "intro"}).Get(site.URL + "/")
func serveSite(t testing.TB, site *portaltest.Site, adjust ...func(*Server)) *testSite {
	t.Helper()
	s := &testSite{Site: site, t: t}
	st, err := store.Open(site.Dir)
	s.must(err)
	s.Server = &Server{Portal: site.Portal, Keeper: &auth.Keeper{Store: st, Now: time.Now}, Log: zerolog.New(&s.log), Limits: DefaultLimits()}
	for _, change := range adjust {
		change(s.Server)
	}
	settings := site.Board().Site.Serve
	if settings.Listen == "" {
		settings.Listen = "127.0.0.1:0"
	}
	listener, err := Listen(settings, s.Server.Log)
	s.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Server.Serve(ctx, listener) }()
	s.URL, s.Shutdown = listener.URL, sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		st.Close()
	})
	t.Cleanup(s.Shutdown)
	return s
}

func (s *testSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *testSite) secret(kind auth.Kind, p portal.Person, life time.Duration) string {
	s.t.Helper()
	secrets, err := s.Server.Keeper.Issue([]auth.Credential{{Kind: kind, Person: p, Expires: time.Now().Add(life)}}, "test")
	s.must(err)
	return secrets[0]
}

// link returns a personal link, for a browser to open.
func (s *testSite) link(p portal.Person) string {
	return LinkURL(s.URL, s.secret(auth.Link, p, time.Hour))
}

// token returns what follows "Bearer " in an Authorization header.
func (s *testSite) token(p portal.Person) string { return s.secret(auth.Token, p, time.Hour) }

// stranger returns a client that keeps cookies, has none yet, and follows no redirect.
func (s *testSite) stranger() *http.Client {
	jar, err := cookiejar.New(nil)
	s.must(err)
	transport := &http.Transport{}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Jar: jar, Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// client returns one that has signed in with a link, and follows redirects.
func (s *testSite) client(p portal.Person) *http.Client {
	s.t.Helper()
	c := s.stranger()
	response, err := c.PostForm(s.URL+"/signin", url.Values{"link": {s.link(p)}})
	s.must(err)
	_, _ = io.Copy(io.Discard, response.Body)
	response.Body.Close()
	if response.StatusCode != http.StatusSeeOther {
		s.t.Fatalf("signing in as %s: %s", p.ID, response.Status)
	}
	c.CheckRedirect = nil
	return c
}

// revoke ends all of a person's credentials.
func (s *testSite) revoke(p portal.Person) {
	s.t.Helper()
	all, err := s.Server.Keeper.List()
	s.must(err)
	for _, c := range all {
		if c.Person == p {
			s.must(s.Server.Keeper.Revoke([]auth.Credential{c}, "test"))
		}
	}
}

// logBuffer is all that the server has logged, at any level.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

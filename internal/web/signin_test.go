package web

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/internal/auth"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func (s *testSite) postLink(c *http.Client, link string, headers ...string) reply {
	s.t.Helper()
	return s.exchange(c, "POST /signin", url.Values{"link": {link}}.Encode(), append(headers, "Content-Type: application/x-www-form-urlencoded")...)
}

// recorded returns the events of a kind.
func (s *testSite) recorded(kind store.Kind) []store.Event {
	events, err := s.Controller.Store.Events(reconcile.Target{}, time.Time{}, 0)
	s.must(err)
	return slices.DeleteFunc(events, func(e store.Event) bool { return e.Kind != kind })
}

func TestLinkOutlastsAScannerAndASignOut(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	link, scanner, browser := s.link(seatOwner), s.stranger(), s.stranger()
	s.expectStatus(http.StatusOK, scanner, "GET "+link)
	s.expectStatus(http.StatusUnauthorized, scanner, "GET /api/me")
	s.postLink(scanner, link)

	cookie, err := http.ParseSetCookie(s.postLink(browser, link).header.Get("Set-Cookie"))
	s.must(err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge != 0 {
		t.Errorf("the cookie is %v", cookie)
	}
	s.expectStatus(http.StatusOK, browser, "GET /api/me")
	s.expectStatus(http.StatusSeeOther, browser, "POST /signout")
	s.expectStatus(http.StatusUnauthorized, s.stranger(), "GET /api/me", "Cookie: vclab="+cookie.Value)
	s.postLink(browser, link)
	s.expectStatus(http.StatusOK, browser, "GET /api/me")

	ins, outs := s.recorded(store.SignedIn), s.recorded(store.SignedOut)
	if len(ins) != 3 || ins[0].Who != "web:s1" || ins[0].Detail != "with link 1, from 127.0.0.1" || len(outs) != 1 || outs[0].Who != "web:s1" {
		t.Errorf("the events are %v and %v", ins, outs)
	}

	_, secret, _ := strings.Cut(link, "#")
	s.expectStatus(http.StatusUnauthorized, s.stranger(), "GET /api/me?link="+secret)
	written := s.log.String()
	for _, name := range []string{"state.db", "state.db-wal"} {
		content, err := os.ReadFile(filepath.Join(s.Dir, name))
		s.must(err)
		written += string(content)
	}
	if !strings.Contains(written, "refused a request") || strings.Contains(written, secret) || strings.Contains(written, cookie.Value) {
		t.Error("a secret is in the log or the state file")
	}
}

func TestBadLinksLeadToTheSignInPage(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "")
	revoked := s.link(classmate)
	s.revoke(classmate)
	for _, link := range []string{"", revoked, s.secret(auth.Link, seatOwner, -time.Second), s.token(seatOwner)} {
		if got := s.postLink(s.stranger(), link); got.status != http.StatusUnauthorized || got.header.Get("Set-Cookie") != "" || !strings.Contains(got.body, "no longer valid") {
			t.Errorf("the link %q got %v", link, got)
		}
	}
	if events := s.recorded(store.Revoked); len(events) != 1 || events[0].Who != "test" || events[0].Detail != "link 1 of s2" {
		t.Errorf("the revocations are %v", events)
	}
}

const behindProxy = "[serve]\nurl = \"https://labs.example.edu\"\nuser_header = \"X-Remote-User\"\ndomain = \"example.edu\"\n"

func TestProxyIsBelieved(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, behindProxy+"proxy = [\"127.0.0.1/32\"]\n")
	c, seat := s.stranger(), requestFor(apiSeatPath, "a", "s1")
	for name, want := range map[string]int{
		"s1": http.StatusOK, "S1@Example.edu": http.StatusOK, "": http.StatusUnauthorized, "s2": http.StatusForbidden,
		"s1@other.example": http.StatusForbidden, "s1@other.example@example.edu": http.StatusForbidden, "s1@": http.StatusForbidden,
	} {
		s.expectStatus(want, c, seat, "X-Remote-User: "+name)
	}
	s.expectStatus(http.StatusUnauthorized, c, seat, "X-Remote-User: s1", "X-Remote-User: s2")
	s.expectStatus(http.StatusOK, c, seat, "X-Remote-User: s1", asBearer("the-proxy's-own"))
	s.expectStatus(http.StatusMisdirectedRequest, c, seat, "X-Remote-User: s1", "X-Forwarded-Host: rebound.example")

	got := s.postLink(c, s.link(seatOwner), "Origin: https://labs.example.edu", "X-Forwarded-For: 192.0.2.1, 198.51.100.7")
	cookie, err := http.ParseSetCookie(got.header.Get("Set-Cookie"))
	s.must(err)
	if detail := s.recorded(store.SignedIn)[0].Detail; cookie.Name != "__Host-vclab" || !cookie.Secure || !strings.HasSuffix(detail, "from 198.51.100.7") {
		t.Errorf("the cookie is %v, and the event says %q", cookie, detail)
	}
}

func TestNobodyButTheProxyIsBelieved(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, behindProxy+"proxy = [\"127.0.0.2/32\"]\n")
	s.expectStatus(http.StatusUnauthorized, s.stranger(), "GET /api/me", "X-Remote-User: s1", "X-Forwarded-For: 127.0.0.2")
	got := s.postLink(s.stranger(), s.link(seatOwner), "X-Forwarded-For: 192.0.2.1", "X-Forwarded-Proto: https", "X-Forwarded-Host: other.example")
	if detail := s.recorded(store.SignedIn)[0].Detail; strings.Contains(got.header.Get("Set-Cookie"), "Secure") || !strings.HasSuffix(detail, "from 127.0.0.1") {
		t.Errorf("the answer is %v, and the event says %q", got, detail)
	}
}

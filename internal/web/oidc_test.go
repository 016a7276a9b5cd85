package web

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"vclab/internal/portal"
	"vclab/internal/store"
)

// campusSite has a provider on loopback, which signs in whoever has been queued.
type campusSite struct {
	*testSite
	provider *mockoidc.MockOIDC
}

func serveCampus(t *testing.T, claim string) campusSite {
	s := guardedSite(t, "")
	s.expectStatus(http.StatusNotFound, s.stranger(), "GET /signin/campus")
	provider, err := mockoidc.Run()
	s.must(err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	secret := filepath.Join(t.TempDir(), "secret")
	s.must(os.WriteFile(secret, []byte(provider.ClientSecret+"\n"), 0o600))
	s.Write(fmt.Sprintf("[serve]\nurl = %q\ndomain = \"example.edu\"\noidc = { issuer = %q, client_id = %q, client_secret_file = %q, claim = %q }\n%s",
		s.URL, provider.Issuer(), provider.ClientID, secret, claim, guardedLabs))
	s.Reload()
	s.Await("the provider is in lab.toml", func(b *portal.Board) bool { return b.Site.Serve.OIDC.Issuer != "" })
	return campusSite{s, provider}
}

// authorise takes a browser to the provider, with one parameter spoilt if that is named, and returns its request to the callback.
func (s campusSite) authorise(c *http.Client, user mockoidc.MockUser, next, spoilt string) string {
	user.Subject = "subject"
	s.provider.QueueUser(&user)
	to, err := url.Parse(s.expectStatus(http.StatusSeeOther, c, "GET /signin/campus?next="+url.QueryEscape(next)).header.Get("Location"))
	s.must(err)
	query := to.Query()
	if spoilt != "" {
		query.Set(spoilt, query.Get(spoilt)+"x")
	}
	to.RawQuery = query.Encode()
	return "GET " + s.expectStatus(http.StatusFound, c, "GET "+to.String()).header.Get("Location")
}

func TestCampusSignOn(t *testing.T) {
	t.Parallel()
	s, seat := serveCampus(t, "preferred_username"), requestFor(apiSeatPath, "a", "s1")
	if page := s.exchange(s.stranger(), "GET /signin", ""); !strings.Contains(page.body, `href="/signin/campus"`) {
		t.Errorf("the sign-in page is %s", page.body)
	}
	for next, want := range map[string]string{"/labs/a": "/labs/a", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "https://other.example": "/"} {
		c := s.stranger()
		back := s.authorise(c, mockoidc.MockUser{PreferredUsername: "S1"}, next, "")
		if got := s.expectStatus(http.StatusSeeOther, c, back).header.Get("Location"); got != want {
			t.Errorf("asked for %q, it ends at %q", next, got)
		}
		s.expectStatus(http.StatusOK, c, seat)
		s.expectStatus(http.StatusForbidden, c, requestFor(apiSeatPath, "a", "s2"))
		s.expectStatus(http.StatusUnauthorized, c, back)
	}
	if e := s.recorded(store.SignedIn)[0]; e.Who != "web:s1" || !strings.Contains(e.Detail, "campus") {
		t.Errorf("the event is %v", e)
	}
}

func TestCampusSignOnThatIsTamperedWithFails(t *testing.T) {
	t.Parallel()
	s, user := serveCampus(t, "preferred_username"), mockoidc.MockUser{PreferredUsername: "s1"}
	var codes []string
	refused := func(c *http.Client, back string) {
		t.Helper()
		s.expectStatus(http.StatusUnauthorized, c, back)
		s.expectStatus(http.StatusUnauthorized, c, "GET /api/me")
		to, err := url.Parse(strings.TrimPrefix(back, "GET "))
		s.must(err)
		codes = append(codes, to.Query().Get("code"))
	}
	for _, spoilt := range []string{"state", "nonce", "code_challenge"} {
		c := s.stranger()
		refused(c, s.authorise(c, user, "/", spoilt))
	}
	// In another browser than the one that began it.
	refused(s.stranger(), s.authorise(s.stranger(), user, "/", ""))
	c := s.stranger()
	refused(c, s.authorise(c, mockoidc.MockUser{}, "/", ""))
	s.provider.FastForward(-time.Hour)
	refused(c, s.authorise(c, user, "/", ""))

	log := s.log.String()
	for _, reason := range []string{"another sign-in", "refused the code", "gave no preferred_username", "expired"} {
		if !strings.Contains(log, reason) {
			t.Errorf("the log lacks %q: %s", reason, log)
		}
	}
	for _, secret := range append(codes, s.provider.ClientSecret, "eyJ") {
		if strings.Contains(log, secret) {
			t.Errorf("the log has %s", secret)
		}
	}
}

func TestAddressFromAnotherDomainIsNobody(t *testing.T) {
	t.Parallel()
	s := serveCampus(t, "email")
	for address, want := range map[string]int{
		"s1@example.edu": http.StatusSeeOther, "s1@other.example": http.StatusForbidden,
		"s1@example.edu.other.example": http.StatusForbidden, "\u212a1@example.edu": http.StatusForbidden, "s1 @example.edu": http.StatusForbidden,
	} {
		c := s.stranger()
		s.expectStatus(want, c, s.authorise(c, mockoidc.MockUser{Email: address, EmailVerified: true}, "/", ""))
	}
	if name, err := (claims{"email": []byte(`"s1@example.edu"`), "email_verified": []byte("false")}).name("email"); err == nil {
		t.Errorf("the unverified %s is taken", name)
	}
}

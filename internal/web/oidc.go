package web

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"vclab/internal/auth"
	"vclab/internal/lab"
	"vclab/internal/portal"
)

const (
	callbackPath = "/signin/callback"
	// attemptCookie holds the state, nonce and PKCE verifier, so that a sign-in that is begun costs the server nothing.
	attemptCookie = "vclab-attempt"
	attemptLife   = 15 * time.Minute
	providerTime  = 10 * time.Second
)

var (
	errNoProvider   = &denial{http.StatusNotFound, "Not found", "This site has no campus sign-on."}
	errProviderDown = &denial{http.StatusBadGateway, "Cannot sign in", "The campus sign-on cannot be reached. Try again shortly, or use a personal link."}
	errAttempt      = &denial{http.StatusUnauthorized, "Not signed in", "The campus sign-on did not go through. Go to the first page, and try again."}
)

// discovery remembers what a provider said of itself. It is asked at the first sign-in, so serve starts while it is down.
type discovery struct {
	mu       sync.Mutex
	issuer   string
	provider *oidc.Provider
	err      error
	at       time.Time
}

func (d *discovery) of(issuer string) (*oidc.Provider, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if age := time.Since(d.at); d.issuer != issuer || age > time.Hour || d.err != nil && age > 5*time.Second {
		d.provider, d.err = oidc.NewProvider(oidc.ClientContext(context.Background(), &http.Client{Timeout: providerTime}), issuer)
		d.issuer, d.at = issuer, time.Now()
	}
	return d.provider, d.err
}

// campus is the site as a client of its provider.
type campus struct {
	oauth2.Config
	provider *oidc.Provider
	settings lab.Serve
}

func (s *Server) campus() (campus, error) {
	c := campus{settings: s.Portal.Board().Site.Serve}
	o := c.settings.OIDC
	if o.Issuer == "" {
		return c, errNoProvider
	}
	var secret []byte
	var err error
	if c.provider, err = s.discovery.of(o.Issuer); err == nil && o.SecretFile != "" {
		secret, err = os.ReadFile(o.SecretFile)
	}
	if err != nil {
		s.complain(err)
		return c, errProviderDown
	}
	c.Config = oauth2.Config{
		ClientID: o.ClientID, ClientSecret: strings.TrimSpace(string(secret)), Endpoint: c.provider.Endpoint(),
		RedirectURL: c.settings.URL + callbackPath, Scopes: []string{oidc.ScopeOpenID},
	}
	var offers struct {
		Scopes []string `json:"scopes_supported"`
	}
	err = c.provider.Claims(&offers)
	// Some providers refuse a scope that they do not know.
	for _, scope := range []string{"profile", "email"} {
		if offers.Scopes == nil || slices.Contains(offers.Scopes, scope) {
			c.Scopes = append(c.Scopes, scope)
		}
	}
	return c, err
}

// complain tells the admin why a sign-on failed, but not so often that a stranger could fill the log.
func (s *Server) complain(err error) {
	if s.tally.complaints.allow(struct{}{}, Allowance{20, 10 * time.Second}) {
		s.Log.Warn().Err(err).Msg("a campus sign-on failed")
	}
}

func (s *Server) toProvider(w http.ResponseWriter, r *http.Request) {
	c, err := s.campus()
	if err != nil {
		s.deny(w, r, err)
		return
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {ownPath(r.URL.Query().Get("next"))}}
	setCookie(w, r, attemptCookie, attempt.Encode(), attemptLife)
	http.Redirect(w, r, c.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

// ownPath keeps a sign-in from ending on another site. Browsers read a backslash as a slash, and drop tabs.
func ownPath(next string) string {
	odd := strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r == '\\' })
	if odd || len(next) > 1000 || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") {
		return "/"
	}
	return next
}

func (s *Server) fromProvider(w http.ResponseWriter, r *http.Request) {
	c, err := s.campus()
	if err != nil {
		s.deny(w, r, err)
		return
	}
	var attempt url.Values
	if cookie, err := r.Cookie(cookieName(r, attemptCookie)); err == nil {
		attempt, _ = url.ParseQuery(cookie.Value)
	}
	answer := r.URL.Query()
	if attempt.Get("state") == "" || attempt.Get("nonce") == "" || attempt.Get("state") != answer.Get("state") {
		s.deny(w, r, errAttempt)
		return
	}
	setCookie(w, r, attemptCookie, "", forget)
	name, err := c.name(r.Context(), answer, attempt)
	if err != nil {
		s.complain(err)
		s.deny(w, r, errAttempt)
		return
	}
	id, ok := c.settings.PersonID(name)
	if !ok {
		s.complain(fmt.Errorf("%q is not an id, nor an address at the domain in [serve]", name))
		s.deny(w, r, errStranger)
		return
	}
	s.signIn(w, r, auth.Credential{Person: portal.Person{ID: id}}, "with the campus sign-on", ownPath(attempt.Get("next")))
}

// name redeems the provider's code, and returns the claim that names the person.
func (c campus) name(ctx context.Context, answer, attempt url.Values) (string, error) {
	if answer.Get("code") == "" {
		return "", fmt.Errorf("the provider answered %.40q", answer.Get("error"))
	}
	ctx, cancel := context.WithTimeout(ctx, providerTime)
	defer cancel()
	tokens, err := c.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own words may quote the code or the client's secret.
		return "", fmt.Errorf("the provider refused the code: %s %.40q", refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return "", err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := c.provider.Verifier(&oidc.Config{ClientID: c.ClientID}).Verify(ctx, raw)
	if err != nil {
		return "", err
	}
	if token.Nonce != attempt.Get("nonce") {
		return "", errors.New("the ID token is for another sign-in")
	}
	var all claims
	if err := token.Claims(&all); err != nil {
		return "", err
	}
	if all[c.settings.OIDC.Claim] == nil {
		// A provider need put no more than sub in the ID token.
		info, err := c.provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err != nil || info.Subject != token.Subject || info.Claims(&all) != nil {
			return "", fmt.Errorf("the ID token has no %s, and the provider gave no user info", c.settings.OIDC.Claim)
		}
	}
	return all.name(c.settings.OIDC.Claim)
}

// claims are by name, since lab.toml chooses the one that counts.
type claims map[string]json.RawMessage

func (c claims) name(claim string) (name string, err error) {
	if claim == "email" && strings.Trim(string(c["email_verified"]), `"`) == "false" {
		return "", errors.New("the provider has not verified the address")
	}
	var number json.Number
	if json.Unmarshal(c[claim], &name) != nil && json.Unmarshal(c[claim], &number) == nil {
		name = number.String()
	}
	if name == "" {
		return "", fmt.Errorf("the provider gave no %s; set claim in [serve.oidc]", claim)
	}
	return name, nil
}

package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"vclab/internal/auth"
)

func (s *Server) signInRoutes() []route {
	return []route{
		{pattern: "GET /signin", public: true, handle: func(w http.ResponseWriter, r *http.Request) { s.signInPage(w, r, http.StatusOK, "") }},
		{pattern: "POST /signin", public: true, handle: s.signInByLink},
		{pattern: "GET /signin/campus", public: true, handle: s.toProvider},
		{pattern: "GET " + callbackPath, public: true, handle: s.fromProvider},
		// Somebody whose cookie has expired is still rid of it.
		{pattern: "POST /signout", public: true, handle: s.signOut},
	}
}

// LinkURL makes a personal link. Its secret is a fragment, which is in no request, so no log or Referer can have it.
func LinkURL(origin, secret string) string { return origin + "/signin#" + secret }

type signInForm struct {
	Problem string
	// Campus is where campus sign-on begins, if the site has that.
	Campus string
}

var signInView = newView[signInForm]("signin.html")

func (s *Server) signInPage(w http.ResponseWriter, r *http.Request, status int, problem string) {
	form := signInForm{Problem: problem}
	if s.Portal.Board().Site.Serve.OIDC.Issuer != "" {
		form.Campus = "/signin/campus"
		if r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, "/signin") {
			form.Campus += "?next=" + url.QueryEscape(r.URL.EscapedPath())
		}
	}
	signInView.render(s, w, r, status, frame{Title: "Sign in", Scripts: []string{"signin.js"}}, form)
}

// signInByLink leaves the link as it is: a mail scanner may have been here first.
func (s *Server) signInByLink(w http.ResponseWriter, r *http.Request) {
	if _, large := errors.AsType[*http.MaxBytesError](r.ParseForm()); large {
		s.deny(w, r, errTooLarge)
		return
	}
	pasted := strings.TrimSpace(r.PostForm.Get("link"))
	link, err := s.Keeper.Check(auth.Link, pasted[strings.LastIndex(pasted, "#")+1:])
	if err != nil {
		s.deny(w, r, err)
		return
	}
	s.signIn(w, r, link, fmt.Sprintf("with link %d", link.ID), "/")
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request, with auth.Credential, how, next string) {
	if !s.tally.signIns.allow(with.Person, s.Limits.SignIns) {
		s.deny(w, r, errTooMany)
		return
	}
	// On a shared computer, the last person's open pages must not go on working.
	if err := s.endCookie(r); err != nil {
		s.deny(w, r, err)
		return
	}
	secret, err := s.Keeper.SignIn(with, fmt.Sprintf("%s, from %s", how, clientOf(r).address))
	if err != nil {
		s.deny(w, r, err)
		return
	}
	setCookie(w, r, signInCookie, secret, untilClosed)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	if err := s.endCookie(r); err != nil {
		s.deny(w, r, err)
		return
	}
	setCookie(w, r, signInCookie, "", forget)
	if clientOf(r).user != "" {
		s.notice(w, r, http.StatusOK, "Still signed in", "Your campus signed you in. Sign out there, or close the browser.")
		return
	}
	http.Redirect(w, r, "/signin", http.StatusSeeOther)
}

// endCookie signs out whoever the request's cookie stands for, if anybody.
func (s *Server) endCookie(r *http.Request) error {
	cookie, missing := r.Cookie(cookieName(r, signInCookie))
	if missing != nil {
		return nil
	}
	c, err := s.Keeper.Check(auth.Cookie, cookie.Value)
	if err == nil {
		return s.Keeper.SignOut(c)
	}
	if errors.Is(err, auth.ErrInvalid) {
		return nil
	}
	return err
}

const signInCookie = "vclab"

// Lives of a cookie in the browser.
const (
	untilClosed time.Duration = 0
	forget                    = -time.Second
)

// cookieName has, under https, the prefix that keeps a campus's other servers from setting it.
func cookieName(r *http.Request, name string) string {
	if clientOf(r).https {
		return "__Host-" + name
	}
	return name
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r, name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: clientOf(r).https, SameSite: http.SameSiteLaxMode,
	})
}

package web

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"vclab/internal/lab"
)

// client is the far end of a request, after allowing for the proxy.
type client struct {
	address netip.Addr
	https   bool
	// user is the name in the proxy's user header.
	user string
}

type clientKey struct{}

func clientOf(r *http.Request) client {
	c, _ := r.Context().Value(clientKey{}).(client)
	return c
}

func peerAddress(remote string) netip.Addr {
	peer, _ := netip.ParseAddrPort(remote)
	return peer.Addr().Unmap().WithZone("")
}

// contentPolicy allows inline styles and made-up images, which the charts and both consoles need.
const contentPolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; " +
	"object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// screen does what every request needs, whether or not its route is public.
func (s *Server) screen(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		settings := s.Portal.Board().Site.Serve
		c, host := client{address: peerAddress(r.RemoteAddr), https: r.TLS != nil}, r.Host
		proxied := settings.IsProxy(c.address)
		exposed := !c.https && !proxied && !c.address.IsLoopback()
		if proxied {
			c, host = forwarded(r, c, settings)
		}
		r = r.WithContext(context.WithValue(r.Context(), clientKey{}, c))
		r.Host, r.Body = host, http.MaxBytesReader(w, r.Body, int64(s.Limits.BodyBytes))
		protect(w.Header(), c.https)
		switch {
		case exposed:
			s.deny(w, r, errInClear)
		case !ourName(r, settings):
			s.deny(w, r, errWrongHost)
		case sameOrigin.Check(r) != nil, isUpgrade(r) && !fromOurPage(r):
			s.deny(w, r, errCrossSite)
		case r.ContentLength > int64(s.Limits.BodyBytes):
			w.Header().Set("Connection", "close")
			s.deny(w, r, errTooLarge)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// protect sets the headers of a private page. A handler of something public may replace Cache-Control.
func protect(h http.Header, https bool) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	if https {
		h.Set("Strict-Transport-Security", "max-age=15552000")
	}
}

// forwarded returns what the proxy says of its client, and the host that it asked for.
func forwarded(r *http.Request, c client, settings lab.Serve) (client, string) {
	// Each proxy appends its own client. Whatever comes before the first stranger is that stranger's word.
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !settings.IsProxy(c.address) {
			break
		}
		c.address = address.Unmap().WithZone("")
	}
	site, _ := url.Parse(settings.URL)
	c.https = c.https || cmp.Or(r.Header.Get("X-Forwarded-Proto"), site.Scheme) == "https"
	// Of two such headers, one is the client's own.
	if names := r.Header.Values(settings.UserHeader); len(names) == 1 {
		c.user = names[0]
	}
	host := cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host)
	// Proxies commonly name the server by its address, or leave out the port.
	if name := hostname(host); literal(name) || name == site.Hostname() {
		host = site.Host
	}
	return c, host
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

// literal is whether a name means the same whatever DNS says.
func literal(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost"
}

// ourName defeats DNS rebinding, in which a page of another site points its own name at this server.
// With TLS and no url, the certificate does that.
func ourName(r *http.Request, settings lab.Serve) bool {
	site, _ := url.Parse(settings.URL)
	name := hostname(r.Host)
	return literal(name) || name != "" && name == site.Hostname() || r.TLS != nil && settings.URL == ""
}

func isUpgrade(r *http.Request) bool { return r.Header.Get("Upgrade") != "" }

// fromOurPage judges a websocket, which http.CrossOriginProtection lets by as a GET. Only a browser sends an Origin.
func fromOurPage(r *http.Request) bool {
	scheme := "http://"
	if clientOf(r).https {
		scheme = "https://"
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return (origin == "" || strings.EqualFold(origin, scheme+r.Host)) && site != "cross-site" && site != "same-site"
}

package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"vclab/internal/lab"
)

// Handler returns all the routes, each behind its guard.
func (s *Server) Handler() http.Handler {
	if s.Limits == (Limits{}) {
		s.Limits = DefaultLimits()
	}
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.Handle(rt.pattern, s.measured(rt.pattern, s.guard(rt)))
	}
	return s.screen(mux)
}

// Listener is a socket that it is safe to serve on.
type Listener struct {
	net.Listener
	// URL is where it is reached from this machine.
	URL string
	tls *tls.Config
}

// Listen opens settings.Listen. It refuses to offer passwords and consoles in clear to a network.
func Listen(settings lab.Serve, logger zerolog.Logger) (*Listener, error) {
	written := cmp.Or(settings.Listen, lab.DefaultListen)
	address, err := net.ResolveTCPAddr("tcp", written)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", written, err)
	}
	l := &Listener{}
	switch {
	case settings.TLSCert != "":
		pair := &keyPair{cert: settings.TLSCert, key: settings.TLSKey, log: logger}
		if err := pair.load(); err != nil {
			return nil, err
		}
		l.tls = &tls.Config{GetCertificate: pair.get}
	case !address.IP.IsLoopback() && len(settings.Proxy) == 0:
		return nil, fmt.Errorf("%s is not a loopback address, so passwords and consoles would cross the network in clear; "+
			"in [serve], set tls_cert and tls_key, or the proxy that does TLS for vclab", written)
	}
	if l.Listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	settings.URL, settings.Listen = "", l.Addr().String()
	l.URL = settings.Origin()
	return l, nil
}

// shutdownTime is how long requests have to end.
const shutdownTime = 5 * time.Second

// Serve answers until ctx ends, and then lets the requests that are under way finish.
func (s *Server) Serve(ctx context.Context, l *Listener) error {
	handler := s.Handler()
	// Shutdown knows nothing of websockets, so each request holds this for reading.
	var busy sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			busy.RLock()
			defer busy.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		BaseContext: func(net.Listener) context.Context { return ctx }, ConnState: s.limitCrowd,
		TLSConfig: l.tls, ErrorLog: log.New(serverLog{s.Log}, "", 0), MaxHeaderBytes: s.Limits.HeaderBytes,
		ReadHeaderTimeout: s.Limits.HeaderTime, ReadTimeout: s.Limits.ReadTime, WriteTimeout: s.Limits.WriteTime, IdleTimeout: s.Limits.IdleTime,
	}
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		grace, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
		for !busy.TryLock() && grace.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	})
	defer stop()
	var err error
	if limited := netutil.LimitListener(l, s.Limits.Connections); l.tls != nil {
		err = server.ServeTLS(limited, "", "")
	} else {
		err = server.Serve(limited)
	}
	if !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", l.URL, err)
	}
	<-ended
	return nil
}

// serverLog takes net/http's complaints. Any port scan provokes some, so only those that are our own fault are errors.
type serverLog struct{ log zerolog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), zerolog.DebugLevel
	if strings.Contains(text, "panic serving") || strings.Contains(text, "Accept error") {
		level = zerolog.ErrorLevel
	}
	l.log.WithLevel(level).Msg(text)
	return len(line), nil
}

// keyPair follows a certificate's files as they are renewed.
type keyPair struct {
	cert, key string
	log       zerolog.Logger

	mu      sync.Mutex
	current tls.Certificate
	read    time.Time
	failing bool
}

func (p *keyPair) load() error {
	p.read = time.Now()
	pair, err := tls.LoadX509KeyPair(p.cert, p.key)
	if err != nil {
		return fmt.Errorf("load the certificate %s: %w", p.cert, err)
	}
	p.current = pair
	return nil
}

// get goes on with the last good pair while the files disagree, as they do in the middle of a renewal.
func (p *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.read) > time.Second {
		err := p.load()
		if err != nil && !p.failing {
			p.log.Warn().Err(err).Msg("going on with the certificate that was loaded last")
		}
		p.failing = err != nil
	}
	return new(p.current), nil
}

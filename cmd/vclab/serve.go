package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"vclab/hypervisor"
	"vclab/internal/auth"
	"vclab/internal/lab"
	"vclab/internal/portal"
	"vclab/internal/store"
	"vclab/internal/web"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Keep the hosts in line with lab.toml, and serve the portal",
		Long: `Run the reconciler without end, and serve the portal and its API. People sign in with
links from vclab access, or as [serve] in lab.toml says.

SIGHUP reads lab.toml and its files again at once. SIGTERM stops, and disturbs no guest.`,
		Example: "  vclab serve\n  vclab serve --listen 127.0.0.1:8080",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.serve(cmd.Context(), listen, func(s serving) error {
				a.reload.Store(new(s.portal.Reload))
				fmt.Fprintln(a.stdout, "Listening on", s.listening)
				fmt.Fprintf(a.stderr, "vclab: people sign in at %s; vclab access --admin gives you a link\n", s.origin)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` to listen on (default: listen in [serve], or "+lab.DefaultListen+")")
	return cmd
}

// serving is a portal that is taking connections.
type serving struct {
	portal *portal.Portal
	keeper *auth.Keeper
	// listening is the URL of its socket, and origin the one that people use.
	listening, origin string
}

// link issues a personal link.
func (s serving) link(p portal.Person, life time.Duration) (string, error) {
	secrets, err := s.keeper.Issue([]auth.Credential{{Kind: auth.Link, Person: p, Expires: s.keeper.Now().Add(life)}}, who())
	if err != nil {
		return "", err
	}
	return web.LinkURL(s.origin, secrets[0]), nil
}

// serve runs the portal until ctx ends, and then returns nil. It calls started once it listens.
func (a *app) serve(ctx context.Context, listen string, started func(serving) error) error {
	s, err := a.openToChange()
	if err != nil {
		return err
	}
	defer s.close()
	if !a.verbose {
		out := zerolog.ConsoleWriter{Out: a.stderr, TimeFormat: time.DateTime, NoColor: !isTerminal(a.stderr)}
		s.Log = zerolog.New(zerolog.SyncWriter(out)).Level(zerolog.WarnLevel).With().Timestamp().Logger()
	}
	if err := makePrivate(s.dir, s.Log); err != nil {
		return err
	}
	// On a connection of its own, checking a credential never waits for the reconciler's queries.
	credentials, err := store.Open(s.dir)
	if err != nil {
		return err
	}
	defer credentials.Close()
	ledger, err := s.Ledger()
	if err != nil {
		return err
	}
	settings := ledger.Site.Serve
	settings.Listen = cmp.Or(listen, settings.Listen)
	listener, err := web.Listen(settings, s.Log)
	if err != nil {
		return err
	}
	defer listener.Close()
	settings.Listen = listener.Addr().String()
	if err := os.WriteFile(filepath.Join(s.dir, addressFile), []byte(settings.Listen), 0o600); err != nil {
		return err
	}
	defer forgetAddress(s.dir, settings.Listen)

	var consoles hypervisor.Switchboard
	p := &portal.Portal{
		Controller: s.Controller, Dir: s.dir, Config: a.config,
		Dial: func(c hypervisor.Config) portal.Hypervisor { return consoles.New(c) },
	}
	if err := p.Open(); err != nil {
		return err
	}
	server := &web.Server{Portal: p, Keeper: &auth.Keeper{Store: credentials, Now: s.Now}, Log: s.Log}
	// The portal outlasts the requests that are under way.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	wg.Go(func() { p.Run(running) })
	if err := started(serving{p, server.Keeper, listener.URL, settings.Origin()}); err != nil {
		return err
	}
	return server.Serve(ctx, listener)
}

// makePrivate closes the state folder to other users, since it holds every seat's password.
func makePrivate(dir string, log zerolog.Logger) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	if err := os.Chmod(dir, info.Mode()&^0o077); err != nil {
		return fmt.Errorf("the state folder holds passwords, and is open to other users: %w", err)
	}
	log.Warn().Str("folder", dir).Msg("the state folder was open to other users, and is now private")
	return nil
}

// addressFile tells access where a serve that was given --listen is.
const addressFile = "serve.address"

// asServed returns the settings with the address of the serve that is running, if one is.
func asServed(dir string, settings lab.Serve) lab.Serve {
	address, _ := os.ReadFile(filepath.Join(dir, addressFile))
	settings.Listen = cmp.Or(string(address), settings.Listen)
	return settings
}

// forgetAddress leaves that of a serve that started later.
func forgetAddress(dir, own string) {
	if asServed(dir, lab.Serve{}).Listen == own {
		os.Remove(filepath.Join(dir, addressFile))
	}
}

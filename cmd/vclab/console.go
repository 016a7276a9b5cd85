package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"vclab/hypervisor"
	"vclab/internal/control"
)

func (a *app) consoleCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "console LAB/SEAT[/MACHINE]",
		Short: "Open a machine's serial console",
		Long: `Open a machine's serial console. Leave it with Ctrl-].
With input from a pipe, it leaves once the input has ended and the guest has gone quiet.`,
		Example: "  vclab console intro/3\n  vclab console net101/s1001/router",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLedger(func(s *site, ledger control.Ledger) error { return a.console(cmd.Context(), s, ledger, args, force) })
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "take the console from whoever has it open")
	return cmd
}

func (a *app) console(ctx context.Context, s *site, ledger control.Ledger, args []string, force bool) error {
	h, err := oneMachine(ledger, args)
	if err != nil {
		return err
	}
	config, err := s.homeOf(ledger, h)
	if err != nil {
		return err
	}
	host := hypervisor.New(config)
	defer host.Close()
	console, err := host.Console(ctx, h.machine.UUID, force)
	if errors.Is(err, hypervisor.ErrConsoleBusy) {
		err = fmt.Errorf("%w; --force takes it", err)
	}
	if err != nil {
		return fmt.Errorf("open the console of %s on %s: %w", h.target(), h.pod.Host, err)
	}
	defer console.Close()
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		fmt.Fprintf(a.stderr, "Connected to %s. Press Enter for a prompt, and Ctrl-] to leave.\n", h.target())
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return err
		}
		defer fmt.Fprintln(a.stderr)
		defer term.Restore(fd, cooked) //nolint:errcheck // the terminal has gone
	}
	return relay(ctx, console, os.Stdin, a.stdout)
}

const (
	escapeKey = 0x1d // Ctrl-]
	// consoleQuiet is the silence after which a guest is taken to have answered piped input.
	consoleQuiet = time.Second
)

// relay joins a console to the user's streams until either side ends.
func relay(ctx context.Context, console io.ReadWriter, in io.Reader, out io.Writer) error {
	closed, typed, printed := make(chan error, 1), make(chan bool, 1), make(chan struct{}, 1)
	go func() {
		_, err := io.Copy(noticing{out, printed}, console)
		closed <- err
	}()
	// A read of standard input cannot be called off; this goroutine ends with the process.
	go func() { typed <- forward(console, in) }()
	var quiet <-chan time.Time
	for {
		select {
		case err := <-closed:
			return err
		case escaped := <-typed:
			if escaped {
				return nil
			}
			quiet = time.After(consoleQuiet)
		case <-printed:
			if quiet != nil {
				quiet = time.After(consoleQuiet)
			}
		case <-quiet:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// forward copies keys to the console, and says whether it was the escape key that ended them.
func forward(console io.Writer, in io.Reader) bool {
	buf := make([]byte, 1024)
	for {
		n, err := in.Read(buf)
		keys, _, escaped := bytes.Cut(buf[:n], []byte{escapeKey})
		if len(keys) > 0 {
			if _, err := console.Write(keys); err != nil {
				return false
			}
		}
		if escaped || err != nil {
			return escaped
		}
	}
}

// noticing signals each write.
type noticing struct {
	io.Writer
	wrote chan<- struct{}
}

func (n noticing) Write(p []byte) (int, error) {
	select {
	case n.wrote <- struct{}{}:
	default:
	}
	return n.Writer.Write(p)
}

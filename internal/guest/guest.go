// Package guest runs commands in a machine, and moves files in and out of it, through the
// QEMU guest agent. A guest is not trusted: all that it sends is checked and bounded.
package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Host carries one command to a domain's agent, and brings back the reply.
type Host interface {
	Agent(ctx context.Context, uuid string, command []byte) ([]byte, error)
}

// Fault is an error that lies with a guest, and not with its host.
type Fault string

func (f Fault) Error() string { return string(f) }

// The faults that callers may want to tell apart.
const (
	ErrNotRunning Fault = "it is not running"
	ErrNoAgent    Fault = "it has no guest agent running: install qemu-guest-agent in the image, or let it finish booting"
	ErrXen        Fault = "its host runs Xen, which cannot reach a guest agent"
	ErrHung       Fault = "its guest agent did not answer: the guest is hung, or very busy"
	ErrRefused    Fault = "its guest agent refused"
	ErrGarbled    Fault = "its guest agent's reply made no sense"
	ErrBlocked    Fault = "its guest agent is set to block commands and files: allow guest-exec and guest-file in the image (on RHEL, in /etc/sysconfig/qemu-ga)"
	ErrWindows    Fault = "it runs Windows, where vclab can run commands but not move files"
)

// Guest is one machine's agent. Its methods may be called concurrently.
type Guest struct {
	host Host
	uuid string
}

// New returns the guest of a domain. It makes no call.
func New(host Host, uuid string) Guest { return Guest{host, uuid} }

type none struct{}

func call[Reply, Arguments any](ctx context.Context, g Guest, name string, arguments Arguments) (Reply, error) {
	var reply struct {
		Return Reply `json:"return"`
	}
	command, err := json.Marshal(struct {
		Execute   string    `json:"execute"`
		Arguments Arguments `json:"arguments"`
	}{name, arguments})
	if err != nil {
		return reply.Return, err
	}
	text, err := g.host.Agent(ctx, g.uuid, command)
	switch {
	case errors.Is(err, ErrRefused) && (strings.Contains(err.Error(), "has been disabled") || strings.Contains(err.Error(), "has not been found")):
		err = ErrBlocked
	case err == nil && json.Unmarshal(text, &reply) != nil:
		err = ErrGarbled
	}
	return reply.Return, err
}

// Ping returns nil if the agent answers. Call it first: a command that is sent to a
// frozen agent stays in its channel, and runs whenever the guest thaws.
func (g Guest) Ping(ctx context.Context) error {
	_, err := call[none](ctx, g, "guest-ping", none{})
	return err
}

// Await is Ping for a guest that has just been woken, and whose agent may start after it is ready.
func (g Guest) Await(ctx context.Context, patience time.Duration) error {
	for end := time.Now().Add(patience); ; {
		err := g.Ping(ctx)
		if !errors.Is(err, ErrNoAgent) && !errors.Is(err, ErrHung) || time.Now().After(end) {
			return err
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func (g Guest) isWindows(ctx context.Context) bool {
	system, err := call[struct{ ID string }](ctx, g, "guest-get-osinfo", none{})
	return err == nil && system.ID == "mswindows"
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Printable spells out whatever in a guest's text could steer a terminal or reorder a line.
// It keeps tabs, but not line breaks.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || !steers(r):
			b.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// PrintableJSON does for a JSON document what Printable does for text, and leaves its meaning as it is.
func PrintableJSON(document string) string {
	var b strings.Builder
	for _, r := range document {
		if r > '~' && steers(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

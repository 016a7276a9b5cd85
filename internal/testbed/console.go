package testbed

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ErrCommandFailed means that a command ran in a guest and exited with a status other than 0.
var ErrCommandFailed = errors.New("command failed")

// InGuest runs a shell command in a tiny guest and returns its trimmed output and error output,
// whatever its exit status. It first waits for the guest to boot and set up its NICs.
// It needs no daemon, but nothing else may hold the domain's console.
func (b *Bed) InGuest(i int, domain, command string) string {
	b.t.Helper()
	out, err := b.TryInGuest(i, domain, command)
	if err != nil && !errors.Is(err, ErrCommandFailed) {
		b.t.Fatal(err)
	}
	return out
}

// TryInGuest is InGuest with the exit status: the error is ErrCommandFailed unless that was 0.
func (b *Bed) TryInGuest(i int, domain, command string) (string, error) {
	out, err := b.inGuest(i, domain, command)
	if err != nil {
		err = fmt.Errorf("run %q in %s on h%d: %w", command, domain, i, err)
	}
	return out, err
}

var ptyPath = regexp.MustCompile(`/dev/pts/\d+`)

func (b *Bed) inGuest(i int, domain, command string) (string, error) {
	// libvirt keeps a running domain's XML here, so a frozen or dead daemon is no obstacle.
	live, err := os.ReadFile(b.HostFile(i, "run/libvirt/qemu/"+domain+".xml"))
	if err != nil {
		return "", fmt.Errorf("the domain is not running: %w", err)
	}
	path := string(ptyPath.Find(live))
	if path == "" {
		return "", errors.New("the domain has no serial console of type pty")
	}
	held, _ := b.consoles.LoadOrStore(path, new(sync.Mutex))
	lock := held.(*sync.Mutex)
	lock.Lock()
	defer lock.Unlock()

	pty, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer pty.Close()
	return shell{pty, time.Now().Add(patience)}.run(command)
}

// shell talks to the root shell on a guest's console. A console drops input during boot and
// mixes other text into its output, so every line sent is safe to repeat until it is answered.
type shell struct {
	pty      *os.File
	deadline time.Time
}

// chunk keeps a line well under the 1024 characters that BusyBox's shell reads.
const chunk = 600

func (s shell) run(command string) (string, error) {
	job := "/run/job-" + rand.Text()[:8]
	steps := []string{"[ -e /run/configured ] && mkdir -p " + job}
	// The newline makes an empty command one chunk too.
	encoded := base64.StdEncoding.EncodeToString([]byte(command + "\n"))
	for part := range slices.Chunk([]byte(encoded), chunk) {
		steps = append(steps, fmt.Sprintf("echo %s >%s/part%04d", part, job, len(steps)))
	}
	steps = append(steps, fmt.Sprintf(
		"[ -e %[1]s/script ] || { cat %[1]s/part* | base64 -d >%[1]s/script; "+
			"( (setsid sh %[1]s/script; echo $? >%[1]s/status) </dev/null >%[1]s/out 2>&1 & ); }", job))
	for _, step := range steps {
		if _, err := s.until(step); err != nil {
			return "", err
		}
	}
	result, err := s.until(fmt.Sprintf("[ -s %[1]s/status ] && cat %[1]s/status %[1]s/out | base64 -w0", job))
	if err != nil {
		return "", err
	}
	status, out, _ := strings.Cut(result, "\n")
	out = strings.TrimSpace(out)
	if status != "0" {
		return out, fmt.Errorf("%w with status %s: %s", ErrCommandFailed, status, out)
	}
	return out, nil
}

// until repeats a line until it succeeds, and returns what it printed, decoded from base64.
func (s shell) until(line string) (string, error) {
	var seen []byte
	for time.Now().Before(s.deadline) {
		// The line's echo cannot match: in it the status is still "$?".
		tag := rand.Text()[:8]
		answer := regexp.MustCompile(`<` + tag + `:(\d+):([A-Za-z0-9+/=]*)>`)
		var match [][]byte
		var err error
		match, seen, err = s.ask(fmt.Sprintf("\nr=$(%s); echo \"<%s:$?:$r>\"\n", line, tag), answer)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			// Ctrl-C clears a half-received line, which may have left a quote open.
			_ = s.pty.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = s.pty.WriteString("\x03")
		case err != nil:
			return "", fmt.Errorf("the console closed: %w", err)
		case string(match[1]) == "0":
			out, err := base64.StdEncoding.DecodeString(string(match[2]))
			return string(out), err
		default:
			time.Sleep(200 * time.Millisecond)
		}
	}
	return "", fmt.Errorf("no result in %s; the console last showed %q", patience, seen)
}

// ask sends text and reads until the answer appears or the console falls silent.
func (s shell) ask(text string, answer *regexp.Regexp) (match [][]byte, seen []byte, err error) {
	const silence = 2 * time.Second
	_ = s.pty.SetWriteDeadline(time.Now().Add(silence))
	if _, err := s.pty.WriteString(text); err != nil {
		return nil, nil, err
	}
	buffer := make([]byte, 4096)
	for time.Now().Before(s.deadline) {
		_ = s.pty.SetReadDeadline(time.Now().Add(silence))
		n, err := s.pty.Read(buffer)
		if err != nil {
			return nil, seen, err
		}
		seen = append(seen, buffer[:n]...)
		if !slices.Contains(buffer[:n], '>') {
			continue
		}
		if match := answer.FindSubmatch(seen); match != nil {
			return match, seen, nil
		}
	}
	return nil, seen, os.ErrDeadlineExceeded
}

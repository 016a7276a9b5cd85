package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal opens a pseudo-terminal: the side that a person types on, and the side that a program gets.
func terminal(t *testing.T) (keyboard, tty *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	must(t, err)
	keyboard = os.NewFile(uintptr(fd), "ptmx")
	t.Cleanup(func() { keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { tty.Close() })
	return keyboard, tty
}

// startOnTerminal runs vclab as if from a shell. All that it shows goes to the process's stdout.
func (s *site) startOnTerminal(keyboard, tty *os.File, args ...string) *process {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := launch(s.t, cmd)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(&p.Stdout, keyboard)
	}()
	s.t.Cleanup(func() {
		keyboard.Close()
		<-copied
	})
	return p
}

func press(t *testing.T, keyboard io.Writer, keys string) {
	t.Helper()
	_, err := io.WriteString(keyboard, keys)
	must(t, err)
}

func TestConsoleReachesTheGuestsShell(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.setLab("intro", "seats = 1")

	s.step("ApplyShowsProgressOnATerminal", func(t *testing.T) {
		keyboard, tty := terminal(t)
		s.startOnTerminal(keyboard, tty, "apply").exits(0).says("1 booting")
	})
	d := s.machine("intro/1/main")
	s.sh(d, "true") // the shell is up

	s.step("FromAPipe", func(t *testing.T) {
		cmd := s.command("console", "intro/1")
		pipe, err := cmd.StdinPipe()
		must(t, err)
		p := launch(t, cmd)
		press(t, pipe, "echo piped-$(hostname) | tee /tmp/piped\n")
		p.awaitSaying("piped-intro-1")
		must(t, pipe.Close())
		p.exits(0)
		equal(t, "the guest's file", s.sh(d, "cat /tmp/piped"), "piped-intro-1")
	})

	s.step("FromInputThatHasAlreadyEnded", func(t *testing.T) {
		cmd := s.command("console", "intro/1")
		cmd.Stdin = strings.NewReader("touch /tmp/sent\n")
		launch(t, cmd).exits(0)
		eventually(t, "the guest ran the line", func() bool { return s.succeeds(d, "ls /tmp/sent") })
	})

	s.step("OnATerminalUntilCtrlBracket", func(t *testing.T) {
		keyboard, tty := terminal(t)
		settings := func() unix.Termios {
			termios, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
			must(t, err)
			return *termios
		}
		cooked := settings()
		p := s.startOnTerminal(keyboard, tty, "console", "intro/1")
		p.awaitSaying("Ctrl-]")
		eventually(t, "the terminal is raw", func() bool { return settings().Lflag&unix.ISIG == 0 })
		press(t, keyboard, "sh -c 'echo asleep-$(hostname); exec sleep 1000'\r")
		p.awaitSaying("asleep-intro-1")
		// Ctrl-C is for the guest, not for vclab.
		press(t, keyboard, "\x03")
		p.awaitSaying("^C")
		press(t, keyboard, "echo awake-$(hostname)\r")
		p.awaitSaying("awake-intro-1")
		s.start("console", "intro/1").exits(1).says("--force")
		press(t, keyboard, "\x1d")
		p.exits(0)
		equal(t, "the terminal's settings", settings(), cooked)
		equal(t, "the domain", s.machine("intro/1/main"), d)
	})

	s.step("NotOfAStoppedMachine", func(*testing.T) {
		s.vclab("stop", "intro", "--force")
		s.start("console", "intro/1").exits(1).saysOnly(1, "intro/1/main", "not running")
	})
}

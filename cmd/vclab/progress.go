package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"vclab/internal/control"
	"vclab/inventory"
)

// progressLine is one line on a terminal that is rewritten as work goes on. In a pipe it is silent.
type progressLine struct {
	w     io.Writer // nil when silent
	began time.Time

	mu    sync.Mutex
	shown bool
	// read is what is being hashed or downloaded, as last said at readAt.
	read   string
	readAt time.Time
}

func newProgressLine(w io.Writer, wanted bool) *progressLine {
	p := &progressLine{began: time.Now()}
	if wanted && isTerminal(w) {
		p.w = w
	}
	return p
}

func (p *progressLine) show(text string) {
	if p.w == nil {
		return
	}
	line := []rune(fmt.Sprintf("[%3.0f s] %s", time.Since(p.began).Seconds(), plain(text)))
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(p.w, "\r", string(line), "\x1b[K")
	p.shown = true
}

func (p *progressLine) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(text)
}

func (p *progressLine) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.shown = false
	}
}

func (p *progressLine) reading(name string, done, total inventory.Bytes) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if done == total {
		p.read = ""
	} else if time.Since(p.readAt) > 200*time.Millisecond {
		p.read, p.readAt = fmt.Sprintf("reading image %s: %s", name, done), time.Now()
		p.show(p.read)
	}
}

func (p *progressLine) applying(now control.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := []string{
		fmt.Sprintf("%d of %s done", now.Finished, count(now.Finished+now.Working, "pod")),
		fmt.Sprintf("%s ready, %d booting", count(now.Ready, "machine"), now.Booting),
	}
	for _, c := range now.Copies {
		parts = append(parts, fmt.Sprintf("%s to %s %d%%", c.What, c.Host, min(100*c.Sent/c.Size, 100)))
	}
	if p.read != "" {
		parts = append(parts, p.read)
	}
	p.show(strings.Join(parts, "; "))
}

func (p *progressLine) pulling(now control.Progress) {
	text := "copying"
	for _, c := range now.Copies {
		text += fmt.Sprintf("  %s to %s %d%%", c.What, c.Host, min(100*c.Sent/c.Size, 100))
	}
	p.say(text)
}

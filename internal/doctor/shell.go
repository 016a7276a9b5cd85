package doctor

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
)

// nudgeAfter is the silence after which Enter is pressed for a new prompt.
const nudgeAfter = 15 * time.Second

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|\r`)

// converse runs a command at a serial console, logging in if it is asked to, and closes the console.
// A login that is refused is tried again, since cloud-init sets the password late.
func converse(ctx context.Context, console io.ReadWriteCloser, user, password, command string) (string, error) {
	// A second prompt has the command typed twice, and that answer may come in the next conversation.
	tag := rand.Text()[:6]
	// The quotes in the command keep its echo from matching.
	answer := regexp.MustCompile(`(?s)` + tag + `:(.*?):END`)
	heard := make(chan string)
	go func() {
		defer close(heard)
		buffer := make([]byte, 4096)
		for {
			n, err := console.Read(buffer)
			if heard <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	defer func() {
		_ = console.Close()
		for range heard { // the reader ends once all is taken
		}
	}()
	var screen string
	typeLine := func(line string) {
		screen = ""
		_, _ = io.WriteString(console, line+"\r") // the reader notices a lost console
	}
	for typeLine(""); ; {
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("its serial console gave no shell: %w", context.Cause(ctx))
		case <-time.After(nudgeAfter):
			typeLine("")
		case text, open := <-heard:
			if !open {
				return "", fmt.Errorf("its serial console closed: %w", io.ErrUnexpectedEOF)
			}
			screen = escapes.ReplaceAllString(screen[max(len(screen)-4096, 0):]+text, "")
		}
		switch m := answer.FindStringSubmatch(screen); {
		case m != nil:
			return strings.TrimSpace(m[1]), nil
		case strings.HasSuffix(screen, "login: ") && !strings.HasSuffix(screen, "Last login: "):
			typeLine(user)
		case strings.HasSuffix(screen, "assword: "):
			typeLine(password)
		case strings.HasSuffix(screen, "# "), strings.HasSuffix(screen, "$ "):
			typeLine(`echo "` + tag + `"":$(` + command + `):E""ND"`)
		}
	}
}

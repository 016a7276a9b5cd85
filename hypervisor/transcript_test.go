package hypervisor

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTextIsFoundAcrossReads(t *testing.T) {
	const output = "REREADREADY\r\n"
	for cut := range len(output) {
		tr := newTranscript("READY")
		_, _ = io.WriteString(tr, strings.Repeat("noise ", 10_000)+output[:cut])
		if early := isClosed(tr.found); early != strings.Contains(output[:cut], "READY") || len(tr.recent.data)+len(tr.reply.data) > 4096 {
			t.Errorf("after %q: found %t, keeping %d bytes", output[:cut], early, len(tr.recent.data)+len(tr.reply.data))
		}
		_, _ = io.WriteString(tr, output[cut:])
		if !isClosed(tr.found) {
			t.Errorf("missed when cut at %d", cut)
		}
	}
}

func TestGuestTextCannotControlATerminal(t *testing.T) {
	tr := newTranscript("")
	_, _ = io.WriteString(tr, "first\r\n\x1b]0;title\a\x1b[31mKernel\x00 \xffpanic\u202e\u009b\x1b[0m\r\n\x1b[6n\r\n")
	if got := tr.lastLine(); got != "Kernel panic" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyARepeatedReplyIsAPrompt(t *testing.T) {
	for name, c := range map[string]struct {
		reply  func(knock int) string
		prompt bool
	}{
		"shell":    {func(int) string { return "\r\n/ # \x1b[6n" }, true},
		"getty":    {func(int) string { return "\r\nDebian 12 ttyS0\r\n\r\npc login: " }, true},
		"silence":  {func(int) string { return "" }, false},
		"echo":     {func(int) string { return "\r\n" }, false},
		"raw echo": {func(int) string { return "^M" }, false},
		"boot log": {func(n int) string { return "\r\n" + strings.Repeat("step ", n) }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			tr, k, answered := newTranscript(""), knocker{}, false
			for n := 0; n < 100 && !answered; n++ {
				time.Sleep(pollEvery)
				var knock bool
				if answered, knock = k.step(tr); knock {
					_, _ = io.WriteString(tr, c.reply(n))
				}
			}
			if answered != c.prompt {
				t.Errorf("%s: prompt %t, want %t", name, answered, c.prompt)
			}
		})
	}
}

package hypervisor

import (
	"bytes"
	"strings"
	"sync"
	"time"
)

// transcript follows what a booting guest prints, in bounded memory.
type transcript struct {
	want  []byte
	found chan struct{} // closed when want has appeared

	mu     sync.Mutex
	carry  []byte    // the end of the last write, where want may have begun
	spoke  time.Time // of the last printable output, or of the start
	recent tail
	reply  tail // since the last newline that we typed
}

func newTranscript(want string) *transcript {
	return &transcript{
		want: []byte(want), found: make(chan struct{}), spoke: time.Now(),
		recent: tail{limit: 1024}, reply: tail{limit: 1024},
	}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.want) > 0 && !isClosed(t.found) {
		t.carry = append(t.carry, p...)
		if bytes.Contains(t.carry, t.want) {
			close(t.found)
		}
		t.carry = t.carry[max(len(t.carry)-len(t.want)+1, 0):]
	}
	// The echo of our own newlines is not the guest speaking.
	if len(bytes.TrimSpace(p)) > 0 {
		t.spoke = time.Now()
	}
	_, _ = t.recent.Write(p)
	return t.reply.Write(p)
}

func (t *transcript) quiet() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.spoke)
}

// A terminal that echoes control characters shows a newline like this.
var echoes = strings.NewReplacer("^M", "", "^J", "")

// takeReply returns the text printed since it was last called.
func (t *transcript) takeReply() string {
	text := make([]byte, t.reply.limit)
	return printable(echoes.Replace(string(text[:t.reply.take(text)])))
}

// lastLine is the latest line that has anything to show.
func (t *transcript) lastLine() string {
	lines := strings.Split(t.recent.String(), "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		if line := printable(lines[i]); line != "" {
			return lastRunes(line, 120)
		}
	}
	return ""
}

// knocker finds a prompt: something that gives the same reply to two newlines in a row.
type knocker struct {
	knocked time.Time
	gap     time.Duration // grows, since a slow guest's replies would straddle the knocks
	reply   string
}

const (
	minKnockGap = 400 * time.Millisecond
	maxKnockGap = 3 * time.Second
)

// step reports whether a prompt has answered, and otherwise whether to knock now.
func (k *knocker) step(t *transcript) (answered, knock bool) {
	if time.Since(k.knocked) < k.gap || t.quiet() < minKnockGap {
		return false, false
	}
	reply := t.takeReply()
	if k.knocked.IsZero() {
		reply = "" // nobody had asked
	}
	if reply != "" && reply == k.reply {
		return true, false
	}
	k.reply, k.knocked, k.gap = reply, time.Now(), min(max(k.gap*5/4, minKnockGap), maxKnockGap)
	return false, true
}

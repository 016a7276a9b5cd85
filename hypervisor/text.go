package hypervisor

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// tail keeps the end of what is written to it. A write never blocks or fails,
// either of which would stall the connection that feeds it.
type tail struct {
	limit int
	mu    sync.Mutex
	data  []byte
	total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += len(p)
	t.data = append(t.data, p[max(len(p)-t.limit, 0):]...)
	t.data = t.data[max(len(t.data)-t.limit, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

// mark is a place for since.
func (t *tail) mark() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

// since returns what is kept of all that was written after a mark.
func (t *tail) since(mark int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(len(t.data)-(t.total-mark), 0):])
}

// take moves the oldest bytes into p.
func (t *tail) take(p []byte) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := copy(p, t.data)
	t.data = t.data[n:]
	return n
}

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])`)

// printable makes one line of text from elsewhere, safe to show on a terminal.
func printable(s string) string {
	s = escapeSequence.ReplaceAllString(strings.ToValidUTF8(s, ""), "")
	s = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, s)
	return strings.Join(strings.Fields(s), " ")
}

func lastRunes(s string, n int) string {
	if r := []rune(s); len(r) > n {
		return "…" + string(r[len(r)-n:])
	}
	return s
}

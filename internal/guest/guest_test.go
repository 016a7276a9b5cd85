package guest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// liar is an agent that gives its own listing, and whose every file is endless.
type liar string

func (l liar) Agent(_ context.Context, _ string, command []byte) ([]byte, error) {
	switch text := string(command); {
	case strings.Contains(text, `"guest-exec-status"`):
		return json.Marshal(struct{ Return status }{status{Exited: true, Stdout: []byte(l)}})
	case strings.Contains(text, `"guest-file-open"`):
		return []byte(`{"return":1}`), nil
	case strings.Contains(text, `"guest-file-read"`):
		return []byte(`{"return":{"buf-b64":"AAAA"}}`), nil
	}
	return []byte(`{"return":{}}`), nil
}

func TestLyingGuestWritesNothing(t *testing.T) {
	for record, why := range map[string]string{
		"81a4 1 0 ../out":                        "outside",
		"81a4 1 0 /out":                          "outside",
		"81a4 1 0 a\x1b[2J":                      "control",
		"81a4 1 0 a\xff":                         "UTF-8",
		"81a4 1 0 " + strings.Repeat("n", 256):   "too long",
		"81a4 1 0 a/b/c":                         "depth",
		"81a4 1 0 a/b":                           "folder was skipped",
		"a1ff 1 0 link":                          "link",
		"21b6 0 0 zero":                          "device",
		"81a4 1 999999999999999 says it is tiny": "size",
	} {
		outer := t.TempDir()
		root, err := os.OpenRoot(outer)
		if err != nil {
			t.Fatal(err)
		}
		m, err := New(liar("/w/.//\n"+record+"//\n"), "").Fetch(t.Context(), Place{Path: "w"}, root, Limits{Size: 100, Depth: 2, Free: 1})
		root.Close()
		left, _ := os.ReadDir(outer)
		if err != nil || len(left)+len(m.Files) > 0 || len(m.Skipped) != 1 || !strings.Contains(m.Skipped[0].Reason, why) {
			t.Errorf("%q gave %+v and %v, and left %v", record, m, err, left)
		}
	}
}

func TestExitCodeIsFoundAmidStderr(t *testing.T) {
	got := status{Stdout: []byte("abcde"), Stderr: []byte("xM=7\ny")}.result("M", 4)
	if diff := cmp.Diff(Result{Stdout: []byte("abcd"), Stderr: []byte("xy"), Exit: 7, Truncated: true}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzWhatAGuestSends(f *testing.F) {
	f.Add("/w/.//\n81a4 1 2 ./a//\n41ed 0 0 ../b//\n")
	f.Add("M=3\n\x1b\u009b\u202e\xff")
	f.Fuzz(func(t *testing.T, text string) {
		_, entries, _ := parseListing(text)
		for _, e := range entries {
			if e.objection(20) == "" && (!filepath.IsLocal(e.path) || Printable(e.path) != e.path) {
				t.Errorf("%q is allowed", e.path)
			}
		}
		if r := (status{Stderr: []byte(text)}).result("M", 8); len(r.Stderr) > 8 || r.Exit < 0 {
			t.Errorf("the result is %+v", r)
		}
		if strings.ContainsFunc(Printable(text), func(r rune) bool { return r != '\t' && steers(r) }) {
			t.Errorf("%q is shown as %q", text, Printable(text))
		}
	})
}

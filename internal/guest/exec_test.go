package guest

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The tiny guest has BusyBox, so this holds the wrapper to another shell.
func TestWrapperUnderTheSystemsShell(t *testing.T) {
	for _, c := range []struct {
		Command
		want Result
	}{
		{Command{Line: "cat; echo e >&2; exit 7", Stdin: []byte("in")}, Result{Stdout: []byte("in"), Stderr: []byte("e\n"), Exit: 7}},
		{Command{Argv: []string{"printf", "%s", "$a b"}}, Result{Stdout: []byte("$a b")}},
		{Command{Line: "seq 100000"}, Result{Stdout: []byte("1\n2\n"), Truncated: true}},
		{Command{Line: "yes"}, Result{Stdout: []byte("y\ny\n"), Exit: 141, Truncated: true}},
	} {
		c.Output = 4
		l := c.posix("MARK")
		var stdout, stderr bytes.Buffer
		sh := exec.CommandContext(t.Context(), l.Path, l.Args...)
		sh.Env, sh.Stdin, sh.Stdout, sh.Stderr = l.Env, bytes.NewReader(l.Stdin), &stdout, &stderr
		if err := sh.Run(); err != nil {
			t.Fatal(err)
		}
		got := status{Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}.result("MARK", c.Output)
		if diff := cmp.Diff(c.want, got, cmp.Comparer(bytes.Equal)); diff != "" {
			t.Errorf("%s%q: %s", c.Line, c.Argv, diff)
		}
	}
}

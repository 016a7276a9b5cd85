package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOddPathsReachSSHIntact(t *testing.T) {
	const odd = `Zoë's 100%h "lab" $HOME`
	// The proxy only says how it was called, so nothing is connected to.
	proxy := []string{"sh", "-c", `echo "<$0>" >&2`, odd}
	keys := filepath.Join(t.TempDir(), odd)
	argv := sshArguments("student", "intro-1", "instance", keys, proxy)
	if out, _ := exec.Command(argv[0], argv[1:]...).CombinedOutput(); !strings.Contains(string(out), "<"+odd+">") {
		t.Errorf("the proxy got %s", out)
	}
	out, err := exec.Command(argv[0], append([]string{"-G"}, argv[1:]...)...).Output()
	for _, want := range []string{"userknownhostsfile " + keys + "\n", "forwardagent no\n"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %q in %s: %v", want, out, err)
		}
	}
}

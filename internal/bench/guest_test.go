package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestOnlyRunsThatAreSurelyOverAreSwept(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	name := func(origin string, age time.Duration) string {
		return fmt.Sprintf("vclab-bench.%s.%d.%d", origin, ended.Process.Pid, now.Add(-age).Unix())
	}
	const elsewhere = "0123456789ab"
	for name, want := range map[string]bool{
		newRunName(now):                         false,
		name(origin(), 0):                       true,
		name(origin(), 0) + initrdSuffix:        true,
		name(origin(), 0) + ".qcow2":            false,
		name(elsewhere, longestRun):             false,
		name(elsewhere, abandoned+time.Minute):  true,
		"vclab." + name(origin(), 10*abandoned): false,
		"vclab-bench-1-main-0a1b2c3d":           false,
	} {
		if _, got := deadRun(name, now); got != want {
			t.Errorf("%s: swept is %t", name, got)
		}
	}
}

func TestGuestThatGivesNoFiguresIsQuoted(t *testing.T) {
	for console, want := range map[string]string{
		"":                "printed nothing",
		"Booting\r\n\r\n": `printed "Booting" last`,
		"[ 1.2] Kernel panic - not syncing: Out of memory\r\n": "panicked (Out of memory); try more --memory",
		replyMark + `{"problem":"mount /proc: no"}` + "\r\n":   "mount /proc: no",
	} {
		if _, err := awaitReply(strings.NewReader(console)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: got %v, want %s", console, err, want)
		}
	}
}

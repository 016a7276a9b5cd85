package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestDownLeavesNothing(t *testing.T) {
	b := &Bed{Dir: filepath.Join(shortDir(t), "bed"), t: t}
	t.Cleanup(func() { b.Do("down") })
	b.Do("up", "2")
	defineGuest(t, b, "g", "")
	b.Virsh(1, "start", "--paused", "g")
	b.Do("freeze", "1")
	b.Do("partition", "2")
	pids := processes(t, b.Dir)

	if _, err := b.TryDo("up", "1"); err == nil || !strings.Contains(err.Error(), "already a testbed") {
		t.Errorf("a second up gave %v", err)
	}
	if left := remains(b.Dir, pids); len(left) < 2 {
		t.Fatalf("a refused up harmed the testbed: only %v is left", left)
	}
	b.Do("down")
	if left := remains(b.Dir, pids); len(left) > 0 {
		t.Errorf("down left %v", left)
	}
}

func TestKilledTestLeavesNothing(t *testing.T) {
	const variable = "VCLAB_TEST_BED_VICTIM"
	if os.Getenv(variable) != "" {
		fmt.Println(Up(t, 1).Dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	victim := exec.Command("/proc/self/exe", "-test.run", "^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"=1")
	_, _ = victim.StdinPipe()
	stdout, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	dir := strings.TrimSpace(line)
	pids := processes(t, dir)
	_ = victim.Process.Kill()
	_ = victim.Wait()
	eventually(t, "all is gone", func() bool { return len(remains(dir, pids)) == 0 })
}

func TestFolderOfSomeoneElseIsLeftAlone(t *testing.T) {
	b := &Bed{Dir: shortDir(t), t: t}
	precious := filepath.Join(b.Dir, "thesis.tex")
	if err := os.WriteFile(precious, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"up", "1"}, {"down"}} {
		if _, err := b.TryDo(args...); err == nil || !strings.Contains(err.Error(), " is not a") {
			t.Errorf("%s gave %v, want a refusal", args[0], err)
		}
	}
	if _, err := os.Stat(precious); err != nil {
		t.Error(err)
	}
}

func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "bed")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// processes lists the recorded processes of the testbed in dir, and all their descendants.
func processes(t *testing.T, dir string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "h*", "outer.pid"))
	var pids []string
	for _, file := range append(files, filepath.Join(dir, "switch.pid")) {
		record, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pids = append(pids, strings.Fields(string(record))[0])
	}
	for i := 0; i < len(pids); i++ {
		children, _ := exec.Command("pgrep", "-P", pids[i]).Output()
		pids = append(pids, strings.Fields(string(children))...)
	}
	return pids
}

func remains(dir string, pids []string) []string {
	var left []string
	if _, err := os.Stat(dir); err == nil {
		left = append(left, dir)
	}
	if mounts, _ := os.ReadFile("/proc/self/mountinfo"); strings.Contains(string(mounts), dir) {
		left = append(left, "a mount")
	}
	for _, pid := range pids {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			left = append(left, "process "+strconv.Quote(strings.Fields(string(stat))[1]))
		}
	}
	return left
}

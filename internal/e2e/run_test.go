package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWorkAcrossAClass(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.writeImage("disk.raw", "autumn")
	s.useAgent("disk.raw")
	s.setLab("intro", "seats = 2", "networks = []")
	s.vclab("apply")
	// Flags must come before the command.
	run := func(args ...string) *process {
		return launch(s.t, s.plainCommand(append([]string{"run", "--deadline=1m"}, args...)...))
	}
	in := func(target, line string) *process { return run(target, "--", line).exits(0) }

	s.step("SavedPodIsWokenAndPutBack", func(*testing.T) {
		s.vclab("stop", "intro/2", "--save")
		run("intro", "--running", "--", "true").exits(0).says("left alone")
		run("intro", "--", "echo", "a  b").exits(0).says("2 machines: exit code 0", "| a  b", "1 woken and put back")
		s.wantMachines("intro/1/main running", "intro/2/main saved")
		s.vclab("events").says(`echo "a  b"`)
		s.vclab("start", "intro/2")
	})

	s.step("TimeAndOutputAreBounded", func(*testing.T) {
		run("intro", "--timeout=2s", "--max-output=1KiB", "--",
			`[ $VCLAB_SEAT = 1 ] && exec yes; printf 'begun\033[2J'; setsid sleep 771 & (sleep 772 &); env -i sleep 773`).
			exits(3).says("output cut at 1 KiB", "killed after 2s", `begun\x1b[2J`)
		in("intro", `! ps | grep -E 'sleep 77[0-9]|ye[s]$'`)
	})

	s.step("HandoutKeepsAStudentsChange", func(t *testing.T) {
		in("intro", `echo "$VCLAB_USER:x:1000:1000::/home/s:/bin/sh" >>/etc/passwd`)
		task := filepath.Join(s.dir, "task.txt")
		must(t, os.WriteFile(task, []byte("first"), 0o600))
		s.vclab("handout", "intro", "task.txt", "work").says("1 file written")
		in("intro/2", "echo mine >/home/s/work/task.txt")
		must(t, os.WriteFile(task, []byte("second"), 0o600))
		s.start("handout", "intro", "task.txt", "work").exits(3).says("the student's differs")
		in("intro", "cd /home/s/work; echo $(ls -A) $(stat -c %u task.txt) $(cat task.txt)").says("| task.txt 1000 second", "| task.txt 1000 mine")
	})

	s.step("LongInputArrivesWhole", func(t *testing.T) {
		must(t, os.WriteFile(filepath.Join(s.dir, "long"), make([]byte, 1<<20), 0o600))
		run("intro/1", "--stdin=long", "--", "wc -c").exits(0).says("| 1048576")
	})

	s.step("CollectTakesOnlyPlainFiles", func(t *testing.T) {
		in("intro/2", `cd /home/s/work; ln -s /etc link; mkfifo pipe; touch "$(printf 'a\033[2J\nb')"; truncate -s 1G huge`)
		s.start("collect", "intro", "work", "out", "--keep-free=1MiB").exits(3).
			says("link: it is a symbolic link", "pipe: it is a device", `a\x1b[2J\x0ab`, "huge: it is over the limit")
		s.start("collect", "intro", "nowhere", "out").exits(1).says("does not exist")
		s.vclab("collect", "intro/2", "work/task.txt", "out", "--keep-free=1MiB")
		for _, pattern := range []string{"out/2/*", "out/.earlier/2/*/*"} {
			files, _ := filepath.Glob(filepath.Join(s.dir, pattern))
			if len(files) != 1 {
				t.Fatalf("%s is %q", pattern, files)
			}
			text, err := os.ReadFile(files[0])
			must(t, err)
			equal(t, pattern, strings.TrimSpace(string(text)), "mine")
		}
	})

	s.step("HungGuestIsNamed", func(*testing.T) {
		s.sh(s.machine("intro/2/main"), "kill -STOP $(pidof qemu-ga)")
		run("intro", "--", "true").exits(3).says("exit code 0\n  intro/1", "hung, or very busy\n  intro/2")
	})
}

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTwoServesShareASiteReloadAndStopCleanly(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	write := func(name, content string) { must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }
	write("disk.raw", strings.Repeat("disk", 1024))
	write("class.txt", "s1001\n")
	write("lab.toml", fmt.Sprintf("[hosts.h1]\nuri = \"qemu+unix:///system?socket=%s/absent\"\n[images.disk]\nsource = \"disk.raw\"\n"+
		"[labs.intro]\nimage = \"disk\"\nmemory = \"1GiB\"\nroster = \"class.txt\"\n", dir))
	state := filepath.Join(dir, "vclab-state")
	must(os.Mkdir(state, 0o700))
	must(os.Chmod(state, 0o755))
	vclab := func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "vclab", append(args, "-c", filepath.Join(dir, "lab.toml"))...)
	}

	var servers [2]*exec.Cmd
	var logs [2]strings.Builder
	var urls [2]string
	for i := range servers {
		servers[i] = vclab("serve", "--listen", "127.0.0.1:0")
		servers[i].Stderr = &logs[i]
		out, err := servers[i].StdoutPipe()
		must(err)
		must(servers[i].Start())
		line, err := bufio.NewReader(out).ReadString('\n')
		must(err)
		urls[i] = strings.TrimSpace(strings.TrimPrefix(line, "Listening on"))
	}
	info, err := os.Stat(state)
	if must(err); info.Mode().Perm() != 0o700 {
		t.Errorf("the state folder is %s", info.Mode())
	}

	issued, err := vclab("access", "--admin").Output()
	must(err)
	link := regexp.MustCompile(regexp.QuoteMeta(urls[1]) + `/signin#\S+`).Find(issued)
	jar, err := cookiejar.New(nil)
	must(err)
	client := &http.Client{Jar: jar}
	response, err := client.PostForm(urls[1]+"/signin", url.Values{"link": {string(link)}})
	must(err)
	response.Body.Close()
	bothAnswer := func(path string, want int) {
		t.Helper()
		for _, server := range urls {
			for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
				response, err := client.Get(server + path)
				must(err)
				if response.Body.Close(); response.StatusCode == want {
					break
				} else if time.Since(began) > 30*time.Second {
					t.Fatalf("%s%s: %s", server, path, response.Status)
				}
			}
		}
	}
	bothAnswer("/api/labs/intro/seats/s1001", http.StatusOK)

	write("class.txt", "s1001\ns1002\n")
	must(servers[0].Process.Signal(syscall.SIGHUP))
	bothAnswer("/api/labs/intro/seats/s1002", http.StatusOK)

	must(vclab("access", "--admin", "--revoke").Run())
	bothAnswer("/api/me", http.StatusUnauthorized)

	for _, server := range servers {
		must(server.Process.Signal(syscall.SIGTERM))
		must(server.Wait())
	}
	if log := logs[0].String() + logs[1].String(); !strings.Contains(log, "is now private") || !strings.Contains(log, "h1") || strings.Contains(log, "vclab_") {
		t.Errorf("stderr has:\n%s", log)
	}
}

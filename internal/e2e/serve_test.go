package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// visitor uses the API, with a token or with a link's cookie.
type visitor struct {
	t             *testing.T
	origin, token string
	client        http.Client
}

func openLink(t *testing.T, link string) visitor {
	t.Helper()
	jar, err := cookiejar.New(nil)
	must(t, err)
	origin, _, _ := strings.Cut(link, "/signin")
	v := visitor{t: t, origin: origin, client: http.Client{Jar: jar}}
	response, err := v.client.PostForm(origin+"/signin", url.Values{"link": {link}})
	must(t, err)
	response.Body.Close()
	return v
}

func (v visitor) do(method, path string, status int) []byte {
	v.t.Helper()
	r, err := http.NewRequest(method, v.origin+path, nil)
	must(v.t, err)
	if v.token != "" {
		r.Header.Set("Authorization", "Bearer "+v.token)
	}
	response, err := v.client.Do(r)
	must(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(v.t, err)
	if response.StatusCode != status {
		v.t.Fatalf("%s %s: %s, want %d: %s", method, path, response.Status, status, text)
	}
	return text
}

func (v visitor) awaitReady(seat string) {
	v.t.Helper()
	eventually(v.t, seat+" was ready", func() bool {
		var pod struct{ State, Doing string }
		must(v.t, json.Unmarshal(v.do("GET", seat, 200), &pod))
		return pod.State == "ready" && pod.Doing == ""
	})
}

// server is a vclab serve on a free port.
type server struct {
	*process
	origin string
}

func (s *site) serve() server {
	s.t.Helper()
	p := s.start("serve", "--listen", "127.0.0.1:0")
	p.awaitSaying("people sign in")
	return server{p, regexp.MustCompile(`http://\S+`).FindString(p.Stdout.String())}
}

func TestServeLosesNoRequestAndDisturbsNoGuest(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setLab("always", "seats = 1", "networks = []")
	s.setLab("asked", `seats = ["s1001", "s1002"]`, "networks = []", `start = "on-request"`)
	s.vclab("apply")
	bystander := s.machine("always/1/main")
	token := func(args ...string) string {
		return regexp.MustCompile(`vclab_token_\w+`).FindString(s.vclab(append([]string{"access", "--token"}, args...)...).Stdout.String())
	}
	// askAndKill freezes the host, so that this serve cannot be the one that carries the request out.
	askAndKill := func(seat string) {
		bearer, server := token("asked/"+seat), s.serve()
		s.do("freeze", "1")
		visitor{t: s.t, origin: server.origin, token: bearer}.do("POST", "/api/labs/asked/seats/"+seat+"/start", 202)
		equal(s.t, "killed", server.Kill(), true)
		s.do("thaw", "1")
		equal(s.t, "power after the kill", s.power(s.machine("asked/"+seat+"/main")), "saved")
	}

	s.step("ApplyCarriesOutWhatAKilledServeAccepted", func(t *testing.T) {
		askAndKill("s1001")
		s.vclab("apply")
		equal(t, "state", s.states()["asked/s1001/main"], "ready")
	})
	s.step("SoDoesTheNextServe", func(*testing.T) { askAndKill("s1002") })
	server, bearer := s.serve(), token("--admin")
	admin := func() visitor { return visitor{t: s.t, origin: server.origin, token: bearer} }
	admin().awaitReady("/api/labs/asked/seats/s1002")

	s.step("AChangedFileIsTakenUp", func(t *testing.T) {
		s.setLab("always", "seats = 2", "networks = []")
		eventually(t, "the new seat was served", func() bool { return strings.Contains(string(admin().do("GET", "/api/labs/always", 200)), `"ready":2`) })
		equal(t, "power", s.power(s.machine("always/2/main")), "running")
	})
	s.step("VerbsWorkBesideIt", func(t *testing.T) {
		s.vclab("stop", "asked/s1001", "--save")
		equal(t, "power", s.power(s.machine("asked/s1001/main")), "saved")
		s.vclab("apply").says("Nothing to do.")
		type event struct{ Event, Seat, Who string }
		events := decode[struct{ Events []event }](s.vclab("events", "asked", "--json")).Events
		for _, seat := range []string{"s1001", "s1002"} {
			if !slices.Contains(events, event{"asked", seat, "web:" + seat}) {
				t.Errorf("the events do not say that %s asked: %+v", seat, events)
			}
		}
	})
	s.step("LibvirtsEventsWakeIt", func(t *testing.T) {
		lost, began := s.machine("always/2/main"), time.Now()
		s.virsh(1, "destroy", lost.Name)
		eventually(t, "the guest was started again", func() bool { return s.power(s.machine("always/2/main")) == "running" })
		if took := time.Since(began); took > 15*time.Second {
			t.Errorf("the restart took %s, so it waited for the regular run", took)
		}
		admin().awaitReady("/api/labs/always/seats/2")
		admin().do("GET", "/healthz", 200)
	})

	running := s.virsh(1, "list")
	must(t, server.Cmd.Process.Signal(syscall.SIGTERM))
	server.exits(0)
	equal(t, "running guests after SIGTERM", s.virsh(1, "list"), running)
	equal(t, "the id of a guest that saw it all", s.machine("always/1/main").ID, bystander.ID)
}

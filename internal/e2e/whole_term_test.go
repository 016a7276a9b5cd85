//go:build slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Nothing but apply --quiet changes the hosts here. The warm-up depends on how busy this
// machine is, so each session joins the timetable only when its warm-up is known.
func TestTermRunsItselfFromCron(t *testing.T) {
	t.Parallel()
	const (
		length, linger = 12 * time.Second, 3 * time.Second
		roster         = "Name,Username,Section\nAda Byron,ada,A\nBob Kahn,bob,A\n\"Shaw, Cy\",cyd,B\n"
	)
	seats := []string{"ada", "bob", "cyd"}
	s := newSite(t, 1)
	s.top = inUTC
	agent := s.do("guest", "--agent")
	s.set("images.tiny", source(filepath.Join(agent, "base.qcow2")),
		fmt.Sprintf("kernel = %q", filepath.Join(agent, "vmlinuz")), fmt.Sprintf("initrd = %q", filepath.Join(agent, "initrd.gz")),
		`cmdline = "console=ttyS0 quiet panic=-1"`, `ready = "agent"`, `ready_timeout = "3m"`)

	export := func(text string) func() {
		return func() { must(s.t, os.WriteFile(filepath.Join(s.dir, "class.csv"), []byte(text), 0o600)) }
	}
	var held []period
	nextWeek := periodIn(7*24*time.Hour, time.Hour)
	publish := func() {
		export(roster)()
		s.setLab("net", `roster = "class.csv"`, timetable("net", append(slices.Clip(held), nextWeek)...))
	}
	wantAll := func(power string) {
		s.t.Helper()
		var want []string
		for _, seat := range seats {
			want = append(want, "net/"+seat+"/main "+power)
		}
		s.wantMachines(want...)
	}
	// schedule adds a session whose warm-up opens in a few seconds.
	schedule := func(c *cron) {
		s.t.Helper()
		lead := s.lead()
		s.wantMail(c.change(0, func() {
			held = append(held, periodIn(lead+4*time.Second, length))
			publish()
		}))
	}
	// attend does something in each guest before the bell, and follows the session to its end.
	attend := func(work func(d domain), atBell func()) {
		s.t.Helper()
		session := held[len(held)-1]
		s.awaitAll(len(seats), "--state-running")
		machines := s.machines()
		for _, d := range machines {
			work(d)
		}
		if late := time.Since(session.Start); late > 0 {
			s.t.Fatalf("the guests had answered only %s after the bell", late)
		}
		time.Sleep(time.Until(session.Start))
		wantAll("running")
		atBell()
		s.awaitAll(len(seats), "--with-managed-save")
		wantAll("saved")
		for _, d := range machines {
			info, err := os.Stat(s.path(1, memoryDir+d.Name+".save"))
			must(s.t, err)
			if early := session.End.Add(linger).Sub(info.ModTime()); early > 0 {
				s.t.Errorf("%s was saved %s before it had lingered", d.Target(), early)
			}
		}
	}

	publish()
	c := s.startCron()

	s.step("PodsAreFirstBootedAndSavedAhead", func(*testing.T) {
		s.awaitAll(len(seats), "--with-managed-save")
		wantAll("saved")
	})

	s.step("FirstSessionOutlivesAnEmptyAndACutOffRoster", func(t *testing.T) {
		schedule(c)
		s.wantMail(c.change(3, export("")))
		attend(func(d domain) {
			equal(t, "libvirt's reason", s.virsh(1, "domstate", "--reason", d.Name), "running (restored)")
			// The variable lives only in this shell, which tells it to whoever reads the pipe.
			s.sh(d, `mkfifo /tmp/ask; (answer=`+d.Stamp.Seat+`-42; trap '' PIPE; while :; do echo "$answer" >/tmp/ask; done) >/dev/null 2>&1 &`)
			s.sh(d, "date -s 2001-02-03")
		}, func() {
			s.wantMail(c.change(3, export(strings.TrimSuffix(roster, " Cy\",cyd,B\n"))), "class.csv", "empty")
		})
		s.wantMail(c.change(0, export(roster)), "class.csv", "cut off")
	})

	s.step("SecondSessionResumesThemDespiteASignInPage", func(t *testing.T) {
		schedule(c)
		s.wantMail(c.change(3, export(`<!DOCTYPE html><html><head><title>Sign in</title></head>
<body><form method="post"><input name="username"><input type="password" name="password"></form></body></html>`)))
		attend(func(d domain) {
			equal(t, d.Target()+"'s variable", s.sh(d, "head -n 1 /tmp/ask"), d.Stamp.Seat+"-42")
			// The clock is set just after the guest runs again.
			s.sh(d, fmt.Sprintf(`for i in $(seq 100); do [ "$(date +%%s)" -lt %d ] || exit 0; sleep 0.2; done; date; exit 1`, time.Now().Unix()-5))
		}, func() {})
		s.wantMail(c.change(0, export(roster)), "class.csv", "sign-in")
	})

	s.step("ReportCountsEveryPodReadyAtBothBells", func(t *testing.T) {
		type session struct {
			Start                      time.Time
			Seats, Ready, Late, Missed int
		}
		type lab struct {
			Lab      string
			Sessions []session
		}
		var want []session
		for _, p := range held {
			want = append(want, session{Start: p.Start, Seats: len(seats), Ready: len(seats)})
		}
		equal(t, "the report", decode[struct{ Labs []lab }](s.vclab("report", "--json")).Labs, []lab{{"net", want}})
		s.wantMail(c.change(0, func() {}))
		s.wantNoStrays()
	})
}

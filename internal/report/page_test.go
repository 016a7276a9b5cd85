package report_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// term is 14 weeks of some labs on three hosts. Cron is sometimes late, and once does not run.
func term(labs ...string) report.Report {
	random := rand.New(rand.NewPCG(1, 2))
	var h report.History
	for l, lab := range labs {
		seats := 24 + 18*l
		for n := range 14 * (1 + l%2) {
			bell := 86400*(n*7/(1+l%2)+l/2) + 3600*l
			h.Bells = append(h.Bells, report.Bell{Lab: lab, Start: at(bell), End: at(bell + 7200), Seats: seats})
			delay := random.IntN(60)
			if (n+l)%6 == 4 {
				delay += 450
			}
			for seat := 0; seat < seats && (l != 1 || n != 7); seat++ {
				dispatched := bell - 600 + delay + 3*seat
				b := boot(fmt.Sprint(lab, seat, "/main"), 1, bell-600, dispatched, dispatched+8+random.IntN(30), bell+8100)
				b.Pod, b.Lab, b.Host, b.Bell, b.CPUs, b.Memory = b.Machine, lab, fmt.Sprint("kvm", 1+seat%(1+l%3)), at(bell), 0.006, 0.014
				if n == 0 {
					first := because(reconcile.FirstBoot, b)
					first.Requested, first.Dispatched, first.Ready, first.Released = at(-9000), at(-9000+9*seat), at(-8900+9*seat), at(-7000)
					h.Boots = append(h.Boots, first)
				}
				if random.IntN(200) == 0 {
					b.Ready = time.Time{}
				}
				h.Boots = append(h.Boots, b)
			}
		}
	}
	period := report.Period{Since: at(-33 * 3600), Until: at(-33*3600 + 98*86400)}
	return report.New(h, report.Scope{Site: "cs", Zone: time.UTC, Period: period, Hosts: []string{"spare"}})
}

// seen is what the browser made of a page.
type seen struct {
	Text, Background            string
	Charts, Bars, Foreign, Over int
}

// The page allows no script, so it is measured from outside, in a frame as wide as a phone.
//
//nolint:misspell // CSS is spelt the American way
const probe = `<!DOCTYPE html><meta charset="utf-8"><iframe src="report.html" width="360" style="color-scheme: %s" onload="
	const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
	all('details').forEach(d => d.open = true);
	document.body.textContent = JSON.stringify({
		Text: page.body.innerText, Background: getComputedStyle(page.body).backgroundColor,
		Charts: all('svg[role=img]').filter(e => e.getBoundingClientRect().width > 200).length,
		Bars: all('rect').filter(e => e.getBoundingClientRect().height > 0).length,
		Foreign: all('script, img, link, [src], [href], [onerror]').length,
		Over: page.documentElement.scrollWidth - page.documentElement.clientWidth,
	})"></iframe>`

func browse(t *testing.T, r report.Report, scheme string) seen {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; scripts/install-deps chromium installs it", err)
	}
	dir := t.TempDir()
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"report.html": page.Bytes(), "probe.html": fmt.Appendf(nil, probe, scheme)} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--allow-file-access-from-files", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, append(args, "file://"+filepath.Join(dir, "probe.html"))...)
	cmd.Stderr, cmd.WaitDelay = &log, 10*time.Second
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, &log)
	}
	_, body, _ := strings.Cut(string(out), "<body>")
	var s seen
	if err := json.NewDecoder(strings.NewReader(html.UnescapeString(body))).Decode(&s); err != nil {
		t.Fatalf("%v in %s", err, out)
	}
	return s
}

func TestPageOfATermFitsAPhoneAndKeepsMarkupAsText(t *testing.T) {
	const markup = `"></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>`
	r := term("net101", "os201", markup)
	r.Site, r.Hosts[0].Name = markup, markup
	s := browse(t, r, "dark")
	// Two charts for each lab, one for each host that was used, and at least a bar for each session.
	if s.Charts != 9 || s.Bars < 56 || s.Foreign != 0 || s.Over != 0 || s.Background != "rgb(17, 20, 24)" {
		s.Text = ""
		t.Errorf("saw %+v", s)
	}
	for _, want := range []string{"Lab report: " + markup, markup + ": peak in each day", "24 of 24 ready at 09:00", "0 of 42 ready at 10:00"} {
		if !strings.Contains(s.Text, want) {
			t.Errorf("the page does not say %s", want)
		}
	}
}

func TestPageOfNothingSaysSo(t *testing.T) {
	s := browse(t, term(), "light")
	if !strings.Contains(s.Text, "Nothing to report") || s.Charts != 0 || s.Over != 0 || s.Background != "rgb(244, 245, 247)" {
		t.Errorf("saw %+v", s)
	}
}

package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/inventory"
)

// pageAnswer sends a form, and returns the answer if it has the status.
func pageAnswer(t *testing.T, client *http.Client, method, url, form string, status int) (string, http.Header) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(form))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil || r.StatusCode != status {
		t.Fatalf("%s: %s, %v:\n%s", url, r.Status, err, body)
	}
	return string(body), r.Header
}

const twoSeats = "[labs.a]\nimage = \"tiny\"\nmemory = \"1GiB\"\nseats = [\"s1\", \"s2\"]\n"

func readySite(t *testing.T, tables string) *testSite {
	site := serveSite(t, portaltest.New(t, 1, 8*inventory.GiB, tables).Start())
	site.Await("the pods", func(b *portal.Board) bool { return b.Lab("a").Ready == len(b.Lab("a").Pods) })
	return site
}

func TestFormsWorkWithoutJavaScript(t *testing.T) {
	t.Parallel()
	site := readySite(t, twoSeats)
	client, seat := site.client(portal.Person{ID: "s1"}), site.URL+"/labs/a/seats/s1/"
	if page, _ := pageAnswer(t, client, "POST", seat+"start", "", http.StatusConflict); !strings.Contains(page, "They are running already.") {
		t.Errorf("the refusal is not explained:\n%s", page)
	}
	pageAnswer(t, client, "POST", seat+"reset", "machine=%zz", http.StatusConflict)
	if page, _ := pageAnswer(t, client, "POST", seat+"stop", "", http.StatusOK); !strings.Contains(page, "<h1>My labs</h1>") {
		t.Errorf("it did not lead back:\n%s", page)
	}
	b := site.Await("the stop", func(b *portal.Board) bool { return b.Pod("a", "s1").State == reconcile.StateStopped })
	if b.Pod("a", "s1").Resets > 0 {
		t.Error("a form that could not be read reset the pod")
	}
}

func TestBookingsAreInTheSitesZone(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	c := caller{Board: &portal.Board{Zone: london}, Pod: &portal.Pod{}}
	for form, want := range map[string]string{
		"day=2027-07-01&time=14:00&minutes=90":                   "2027-07-01T13:00:00Z 1h30m0s",
		"day=2027-03-28&time=01:30&minutes=60":                   "the clocks go forward",
		"day=2027-07-01&time=&minutes=60":                        "Choose a day",
		"day=2027-07-01&time=14:00&minutes=-5":                   "Choose a day",
		"day=2027-07-01&time=14:00&minutes=99999999999999999999": "Choose a day",
	} {
		values, _ := url.ParseQuery(form)
		q, err := requestOfForm(c, portal.Book, &http.Request{PostForm: values, URL: &url.URL{}})
		if got := fmt.Sprint(q.From.UTC().Format(time.RFC3339), " ", q.For, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", form, got, want)
		}
	}
}

func TestAClassmatesChangeDrawsNothing(t *testing.T) {
	t.Parallel()
	site := readySite(t, twoSeats)
	c, changed := caller{Person: portal.Person{ID: "s1"}, Board: site.Board()}, watchSeats()
	if !changed(c) {
		t.Fatal("the first Board is not drawn")
	}
	for _, seat := range []string{"s2", "s1"} {
		site.must(site.Do(portal.Person{ID: seat}, portal.Request{Verb: portal.Stop, Lab: "a", Seat: seat}))
		c.Board = site.Await("the stop", func(b *portal.Board) bool { return b.Pod("a", seat).State == reconcile.StateStopped })
		if got := changed(c); got != (seat == "s1") {
			t.Errorf("after %s stopped, whether s1's page is drawn is %v", seat, got)
		}
	}
}

func TestALivePageEndsWithItsViewersRole(t *testing.T) {
	t.Parallel()
	site := readySite(t, twoSeats+"staff = [\"ta\"]\n")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, site.URL+"/live/labs/a", &websocket.DialOptions{HTTPClient: site.client(portal.Person{ID: "ta"})}) //nolint:bodyclose // Dial does
	site.must(err)
	defer func() { _ = conn.CloseNow() }()
	if _, html, err := conn.Read(ctx); err != nil || !strings.Contains(string(html), "3 of 3") {
		t.Fatalf("the first message is %q, %v", html, err)
	}
	site.Write(twoSeats)
	site.Reload()
	if _, html, err := conn.Read(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("one who is no longer staff got %q, %v", html, err)
	}
}

func TestOnlyStaffReadTheReconcilersWords(t *testing.T) {
	pod := &portal.Pod{
		State: reconcile.StateStopped, Loan: true, Refused: "kvm7 is full",
		Problems: []reconcile.Hold{{Reason: "kvm7 has os201", Remedy: "vclab host restore"}},
	}
	for role, want := range map[portal.Role][2]bool{portal.Student: {false, false}, portal.Staff: {true, false}, portal.Admin: {true, true}} {
		text := fmt.Sprint(seatNotes(pod, role))
		if got := [2]bool{strings.Contains(text, "kvm7"), strings.Contains(text, "vclab host")}; got != want || !strings.Contains(text, "on loan") {
			t.Errorf("role %d reads %s", role, text)
		}
	}
}

func TestALabOfThousandsComesInPages(t *testing.T) {
	l := &portal.Lab{Name: "big"}
	for i := range 2000 {
		pod := &portal.Pod{Lab: "big", Seat: fmt.Sprintf("s%04d", i), State: reconcile.StateStopped}
		if i%2 == 1 {
			pod.Problems = []reconcile.Hold{{Reason: fmt.Sprint("reason ", i%50)}}
		}
		l.Pods = append(l.Pods, pod)
	}
	c := caller{Board: &portal.Board{Zone: time.UTC}, Lab: l, Role: portal.Staff}
	for query, want := range map[string]listing{
		"":                    {First: 1, Last: 48, Total: 2000, Next: "?page=2"},
		"page=-3":             {First: 1, Last: 48, Total: 2000, Next: "?page=2"},
		"page=999":            {First: 1969, Last: 2000, Total: 2000, Previous: "?page=41"},
		"show=trouble&page=2": {First: 49, Last: 96, Total: 1000, Previous: "?page=1&show=trouble", Next: "?page=3&show=trouble"},
		"q=S199":              {First: 1, Last: 10, Total: 10, Search: "S199"},
		"q=nobody":            {First: 1, Search: "nobody"},
	} {
		values, _ := url.ParseQuery(query)
		page := drawLab(c, values)
		var html strings.Builder
		if err := labLive.view.parsed().ExecuteTemplate(&html, "live", page); err != nil {
			t.Fatal(err)
		}
		if page.Listing != want || html.Len() > 150_000 {
			t.Errorf("%q gives %+v in %d bytes, want %+v", query, page.Listing, html.Len(), want)
		}
	}
}

func TestAReportIsMadeOnceForAllViewers(t *testing.T) {
	t.Parallel()
	site, cache := readySite(t, twoSeats), &reportCache{byDays: map[int]*drawnReport{}}
	get := func() *drawnReport {
		d, err := cache.get(site.Portal, 7)
		site.must(err)
		return d
	}
	first := get()
	if get() != first {
		t.Error("it was made again at once")
	}
	if first.Until = first.Until.Add(-reportLife); get() == first {
		t.Error("it was kept for too long")
	}
}

func TestReportsPutTheWorstLabFirst(t *testing.T) {
	now := time.Now()
	lab := func(name string, missed int) report.Lab {
		bell := report.Readiness{Seats: 10, Ready: 10 - missed, Missed: missed}
		session := report.Session{Readiness: bell}
		session.Start = now.Add(-time.Hour)
		return report.Lab{Name: name, Readiness: bell, Sessions: []report.Session{session}}
	}
	d := drawReport(report.Report{Period: report.Period{Since: now.AddDate(0, 0, -7), Until: now}, Labs: []report.Lab{lab("fine", 0), lab("worst", 5)}})
	var html strings.Builder
	if err := reportsView.parsed().ExecuteTemplate(&html, "main", reportsPage{Report: d, Labs: d.labs}); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?s)<b>75%</b>.*<h3>worst.*Pods at each bell.*<h3>fine`).MatchString(html.String()) {
		t.Errorf("the page is:\n%s", &html)
	}
}

func TestStaticFilesAreCachedOnlyUnderTheirVersion(t *testing.T) {
	t.Parallel()
	site := readySite(t, twoSeats)
	page, _ := pageAnswer(t, site.client(portal.Person{ID: "s1"}), "GET", site.URL, "", http.StatusOK)
	versioned := regexp.MustCompile(`/static/live\.js\?v=\w+`).FindString(page)
	for path, forEver := range map[string]bool{versioned: true, "/static/live.js?v=old": false} {
		_, header := pageAnswer(t, site.stranger(), "GET", site.URL+path, "", http.StatusOK)
		if got := header.Get("Cache-Control"); strings.Contains(got, "immutable") != forEver {
			t.Errorf("%s has Cache-Control %q", path, got)
		}
	}
}

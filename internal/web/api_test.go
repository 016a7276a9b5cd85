package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// apiLabs leave room on a host of 2 GiB for one of net's pods at a time. Its term is over, which spares them a first boot.
const apiLabs = `
[labs.net]
image  = "tiny"
memory = "1GiB"
seats  = ["s1001", "s1002"]
staff  = ["tutor"]
timetable = { sessions = ["Mon 09:00-10:00"], from = 2020-01-06, until = 2020-01-06 }
[labs.other]
image  = "tiny"
memory = "512MiB"
seats  = ["s2001"]
`

const firstSeat, secondSeat = "/api/labs/net/seats/s1001", "/api/labs/net/seats/s1002"

// apiClient holds each answer to the schema that the document gives for it.
type apiClient struct {
	t        *testing.T
	site     *testSite
	token    string
	document *huma.OpenAPI
	patterns *http.ServeMux
}

func apiSite(t *testing.T) *testSite {
	t.Parallel()
	site := serveSite(t, portaltest.New(t, 1, 2*inventory.GiB, apiLabs).Start())
	site.Await("the pods were made", func(b *portal.Board) bool {
		return b.Lab("other").Ready == 1 && !slices.ContainsFunc(b.Lab("net").Pods, func(p *portal.Pod) bool { return p.State != reconcile.StateStopped })
	})
	return site
}

func apiAs(t *testing.T, site *testSite, id string) apiClient {
	a, patterns := site.Server.newAPI(), http.NewServeMux()
	for _, schema := range a.huma.OpenAPI().Components.Schemas.Map() {
		schema.PrecomputeMessages()
	}
	for _, rt := range a.table {
		patterns.Handle(rt.pattern, http.NotFoundHandler())
	}
	return apiClient{t, site, site.token(portal.Person{ID: id, Admin: id == "root"}), a.huma.OpenAPI(), patterns}
}

// send takes a request as "METHOD /path", and headers as pairs.
func (c apiClient) send(request, body string, status int, headers ...string) (http.Header, []byte) {
	c.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, c.site.URL+target, strings.NewReader(body))
	c.site.must(err)
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := c.site.stranger().Do(r)
	c.site.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.site.must(err)
	if response.StatusCode != status {
		c.t.Fatalf("%s: %s, want %d: %s", request, response.Status, status, text)
	}
	if _, pattern := c.patterns.Handler(r); pattern != "" && status != http.StatusNotModified {
		c.conforms(pattern, response, text)
	}
	return response.Header, text
}

func (c apiClient) conforms(pattern string, response *http.Response, text []byte) {
	c.t.Helper()
	method, target, _ := strings.Cut(pattern, " ")
	item := c.document.Paths[target]
	op := map[string]*huma.Operation{"GET": item.Get, "POST": item.Post, "DELETE": item.Delete}[method]
	described, kind := op.Responses[fmt.Sprint(response.StatusCode)], response.Header.Get("Content-Type")
	if described == nil || described.Content[kind] == nil {
		c.t.Fatalf("the document has no %s in %s for %s", response.Status, kind, pattern)
	}
	var value any
	c.site.must(json.Unmarshal(text, &value))
	var result huma.ValidateResult
	huma.Validate(c.document.Components.Schemas, described.Content[kind].Schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
	if len(result.Errors) > 0 {
		c.t.Errorf("%s is not as the document says: %v", pattern, result.Errors)
	}
}

func apiCall[T any](c apiClient, request, body string, status int) (answer T) {
	c.t.Helper()
	_, text := c.send(request, body, status)
	c.site.must(json.Unmarshal(text, &answer))
	return answer
}

func (s apiSeat) allows(verb portal.Verb) bool {
	return slices.Contains(s.Actions, apiAction{Action: verb, Allowed: true})
}

func awaitFirstSeat(site *testSite, what string, holds func(*portal.Pod) bool) *portal.Pod {
	return site.Await(what, func(b *portal.Board) bool { p := b.Pod("net", "s1001"); return p.Doing == "" && holds(p) }).Pod("net", "s1001")
}

func TestAPITakesASeatThroughEveryAction(t *testing.T) {
	site := apiSite(t)
	c := apiAs(t, site, "s1001")
	if me := apiCall[apiMe](c, "GET /api/me", "", 200); me.ID != "s1001" || me.Admin || len(me.Seats) != 1 || len(me.Teaches) != 0 {
		t.Errorf("a student is %+v", me)
	}
	seat := apiCall[apiSeat](c, "GET "+firstSeat, "", 200)
	if want := site.Board().Pod("net", "s1001").Credentials; want.Password == "" || seat.Credentials != want || !seat.allows(portal.Start) || seat.allows(portal.Extend) {
		t.Errorf("a seat at rest is %+v", seat)
	}

	if seat = apiCall[apiSeat](c, "POST "+firstSeat+"/start", `{"minutes": 20}`, 202); seat.allows(portal.Start) {
		t.Errorf("the answer to a start does not show it: %+v", seat)
	}
	until := awaitFirstSeat(site, "the start", func(p *portal.Pod) bool { return p.State == reconcile.StateReady }).Until
	if left := time.Until(until); left < 15*time.Minute || left > 21*time.Minute {
		t.Errorf("a start for 20 minutes has %s left", left)
	}
	c.send("POST "+firstSeat+"/extend", "", 202)
	awaitFirstSeat(site, "the extension", func(p *portal.Pod) bool { return p.Until.Sub(until) > 29*time.Minute })
	c.send("POST "+firstSeat+"/stop", "", 202)
	awaitFirstSeat(site, "the stop", func(p *portal.Pod) bool { return p.State == reconcile.StateStopped })
	c.send("POST "+firstSeat+"/reset", `{"machine": "main"}`, 202)
	awaitFirstSeat(site, "the reset", func(p *portal.Pod) bool { return p.Undoable })
	c.send("POST "+firstSeat+"/undo", "", 202)
	awaitFirstSeat(site, "the undoing", func(p *portal.Pod) bool { return !p.Undoable })

	from := time.Now().Add(24 * time.Hour).Truncate(time.Hour)
	slot := fmt.Sprintf(`{"from": %q, "minutes": 60}`, from.Format(time.RFC3339))
	seat = apiCall[apiSeat](c, "POST "+firstSeat+"/bookings", slot, 202)
	if len(seat.Bookings) != 1 || !seat.Bookings[0].Until.Equal(from.Add(time.Hour)) {
		t.Fatalf("the bookings are %+v", seat.Bookings)
	}
	other := apiAs(t, site, "s1002")
	other.send("POST "+secondSeat+"/bookings", slot, 409)
	other.send(fmt.Sprint("DELETE ", secondSeat, "/bookings/", seat.Bookings[0].ID), "", 409)
	if seat = apiCall[apiSeat](c, fmt.Sprint("DELETE ", firstSeat, "/bookings/", seat.Bookings[0].ID), "", 202); len(seat.Bookings) != 0 {
		t.Errorf("after cancelling, the bookings are %+v", seat.Bookings)
	}

	asked := 0
	for _, e := range apiCall[apiEvents](c, "GET "+firstSeat+"/events?limit=1000", "", 200).Events {
		if e.Kind == store.Asked && e.Who == "web:s1001" {
			asked++
		}
		if e.Seat == "s1002" || e.Kind != store.Asked && e.Detail != "" {
			t.Errorf("a student is shown %+v", e)
		}
	}
	if asked < 7 {
		t.Errorf("the events have %d of the student's 7 requests", asked)
	}
	for query, want := range map[string]int{"limit=2": 2, "since=" + from.UTC().Format(time.RFC3339): 0, "since=9999-01-01T00:00:00Z": 0} {
		if got := apiCall[apiEvents](c, "GET "+firstSeat+"/events?"+query, "", 200).Events; len(got) != want {
			t.Errorf("with %s there are %d events, want %d", query, len(got), want)
		}
	}
}

func TestAPIShowsEachRoleItsOwn(t *testing.T) {
	site := apiSite(t)
	student, tutor, admin := apiAs(t, site, "s1002"), apiAs(t, site, "tutor"), apiAs(t, site, "root")
	tutor.send("POST "+firstSeat+"/start", `{"minutes": 600}`, 202)
	awaitFirstSeat(site, "the start", func(p *portal.Pod) bool { return p.State == reconcile.StateReady })
	student.send("POST "+secondSeat+"/start", "", 202)
	site.Await("the queue", func(b *portal.Board) bool { return len(b.Queue) == 1 })

	if place := apiCall[apiSeat](student, "GET "+secondSeat, "", 200).Place; place == nil || place.Position != 1 || place.Refusal != nil {
		t.Errorf("the student's place is %+v", place)
	}
	if queue := apiCall[apiQueue](admin, "GET /api/admin/queue", "", 200).Queue; len(queue) != 1 || queue[0].Seat != "s1002" || queue[0].Refusal == nil {
		t.Errorf("the queue is %+v", queue)
	}
	if hosts := apiCall[apiHosts](admin, "GET /api/admin/hosts", "", 200).Hosts; len(hosts) != 1 || hosts[0].State != "up" || hosts[0].Running != 2 {
		t.Errorf("the hosts are %+v", hosts)
	}
	if l := apiCall[portal.Lab](tutor, "GET /api/labs/net", "", 200); l.Ready != 1 || len(l.Pods) != 3 {
		t.Errorf("the lab is %+v", l)
	}
	password := []byte(site.Board().Pod("net", "s1002").Credentials.Password)
	for target, statuses := range map[string][3]int{
		"/api/me": {200, 200, 200}, "/api/labs/net": {403, 200, 200}, "/api/labs/net/events": {403, 200, 200}, "/api/labs/other": {403, 403, 200},
		firstSeat: {403, 200, 200}, secondSeat + "/events": {200, 200, 200}, "/api/labs/net/seats/s9": {403, 404, 404},
		"/api/admin/problems": {403, 403, 200}, "/api/admin/week": {403, 403, 200}, "/api/admin/report?days=7": {403, 403, 200}, "/metrics": {403, 403, 200},
	} {
		for i, c := range []apiClient{student, tutor, admin} {
			if _, text := c.send("GET "+target, "", statuses[i]); bytes.Contains(text, password) {
				t.Errorf("%s has a password: %s", target, text)
			}
		}
	}

	for _, target := range []string{"/api/me", secondSeat, secondSeat + "/events"} {
		if _, text := student.send("GET "+target, "", 200); bytes.Contains(text, []byte(`"h1"`)) {
			t.Errorf("%s names a host to a student: %s", target, text)
		}
	}

	_, metrics := admin.send("GET /metrics", "", 200)
	for _, line := range []string{
		`vclab_machines{lab="net",state="ready"} 1`, `vclab_machines{lab="net",state="stuck"} 0`, `vclab_seats_queued{lab="net"} 1`,
		`vclab_host_state{host="h1",state="up"} 1`, `vclab_host_capacity_memory_bytes{host="h1"} 2.147483648e+09`, `vclab_reconciler_failures_total 0`,
		`vclab_http_requests_total{code="403",route="GET /api/labs/{lab}"} 3`,
		`vclab_http_request_duration_seconds_count{route="POST /api/labs/{lab}/seats/{seat}/start"} 2`,
	} {
		if !strings.Contains(string(metrics), line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if bytes.Contains(metrics, []byte("s100")) {
		t.Errorf("the metrics name a seat: %s", metrics)
	}

	site.Write(apiLabs + "colour = 1\n")
	site.Reload()
	site.Await("the fault", func(b *portal.Board) bool { return len(b.Faults) > 0 })
	if faults := apiCall[apiProblems](admin, "GET /api/admin/problems", "", 200).Faults; !strings.Contains(fmt.Sprint(faults), "colour") {
		t.Errorf("the faults are %q", faults)
	}
}

func TestAPIRefusesBadRequestsAndRecordsNone(t *testing.T) {
	site := apiSite(t)
	c := apiAs(t, site, "s1001")
	for _, bad := range []struct {
		action, body string
		status       int
		says         string
	}{
		{"start", `{"minutes": 121}`, 409, "at most 2 h"},
		{"extend", ``, 409, "running"},
		{"undo", ``, 409, "no reset"},
		{"reset", `{"machine": "router"}`, 409, "no machine"},
		{"start", `{"minutes": -1}`, 422, "body.minutes"},
		{"start", `{"minutes": 9223372036854775807}`, 422, "body.minutes"},
		{"start", `{"hours": 1}`, 422, "body.hours"},
		{"bookings", `{"from": "tomorrow", "minutes": 60}`, 422, "body.from"},
		{"bookings", ``, 400, "required"},
		{"start", `{"minutes"`, 400, ""},
		{"start", strings.Repeat(" ", apiBodyLimit) + "{}", 413, "too large"},
	} {
		if _, text := c.send("POST "+firstSeat+"/"+bad.action, bad.body, bad.status); !bytes.Contains(text, []byte(bad.says)) {
			t.Errorf("%s with %.30q does not say %q: %s", bad.action, bad.body, bad.says, text)
		}
	}
	c.send("POST "+firstSeat+"/start", "minutes=1", 415, "Content-Type", "application/x-www-form-urlencoded")
	c.send("GET "+firstSeat+"/events?limit=0", "", 422)
	if intents, err := site.Controller.Store.Intents(); err != nil || len(intents) != 0 {
		t.Errorf("the intents are %+v, %v", intents, err)
	}
}

func TestAPILeavesOutWhatTheClientHas(t *testing.T) {
	c := apiAs(t, apiSite(t), "s1001")
	header, _ := c.send("GET "+firstSeat, "", 200)
	c.send("GET "+firstSeat, "", 304, "If-None-Match", header.Get("ETag"))
	c.send("POST "+firstSeat+"/start", "", 202)
	c.send("GET "+firstSeat, "", 200, "If-None-Match", header.Get("ETag"))
}

func TestDocumentAndHealthNeedNoSignIn(t *testing.T) {
	c := apiAs(t, apiSite(t), "s1001")
	c.token = ""
	if _, text := c.send("GET /healthz", "", 200); string(text) != "ok\n" {
		t.Errorf("the health check says %q", text)
	}
	_, document := c.send("GET /openapi.json", "", 200)
	for _, want := range []string{`"openapi":"3.1`, `"scheme":"bearer"`, `"` + apiSeatPath + `/start"`} {
		if !bytes.Contains(document, []byte(want)) {
			t.Errorf("the document lacks %s", want)
		}
	}
	wantRoutesInTheManual(t, document)
	c.send("GET /api/me", "", 401)
	c.send("GET /metrics", "", 401)
}

func TestHealthFailsWhenTheReconcilerKeepsFailingOrStalls(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		stats portal.Stats
		want  string
	}{
		{portal.Stats{Beat: now.Add(-2 * time.Minute), Failures: 50, Failing: failingRuns - 1}, "ok"},
		{portal.Stats{Beat: now, Failing: failingRuns}, "failing"},
		{portal.Stats{Beat: now.Add(-6 * time.Minute), Working: true}, "stalled"},
	} {
		if got := condition(c.stats, now); got != c.want {
			t.Errorf("%+v is %s, want %s", c.stats, got, c.want)
		}
	}
}

package web

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"vclab/internal/browsertest"
	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

const markupSeat = `<img src=x onerror=alert(1)> "a" 'b' 100%2f?c#d\`

// busySite has a class under way with a seat in trouble, a lab with a queue, and a disposable lab. It returns their tables too.
func busySite(t *testing.T) (site *testSite, labs string) {
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now().In(london).Truncate(time.Hour)
	sessions := func(from time.Time) string {
		return fmt.Sprintf("warm_up = \"10m\"\nsessions = [%q, %q]\n",
			from.Format("2006-01-02 15:04-")+from.Add(2*time.Hour).Format("15:04"), from.AddDate(0, 0, 3).Format("2006-01-02")+" 09:00-12:00")
	}
	var seats []string
	for i := range 11 {
		seats = append(seats, fmt.Sprintf(`"s%d"`, 1001+i))
	}
	const serve = "[serve]\nadmins = [\"root\"]\n"
	// These come first, so that there is room for all their first boots at once.
	labs = `
[labs.os201]
image = "tiny"
memory = "14GiB"
start = "on-request"
pin = ["h1"]
seats = ["s1001", "s1002"]
[labs.sec301]
image = "tiny"
memory = "1GiB"
start = "on-request"
disposable = true
staff = ["ta"]
seats = ["s1003", ` + strconv.Quote(markupSeat) + `]
`
	site = serveSite(t, portaltest.New(t, 3, 32*inventory.GiB, serve+labs).Start())
	site.Await("the first boots", func(b *portal.Board) bool {
		return b.Pod("os201", "s1001").State == reconcile.StateSaved && b.Pod("os201", "s1002").State == reconcile.StateSaved
	})
	labs += `
[labs.net101]
image = "tiny"
memory = "1GiB"
staff = ["ta"]
seats = [` + strings.Join(seats, ", ") + `]
[labs.net101.machines.router]
[labs.net101.machines.client]
[labs.net101.timetable]
` + sessions(now)
	site.Write(serve + labs)
	site.Reload()
	b := site.Await("the class", func(b *portal.Board) bool { return b.Lab("net101") != nil && b.Lab("net101").Ready == 12 })
	frozen := b.Pod("net101", "s1007")
	site.Hosts[frozen.Host].Pause(frozen.Machines[0].UUID, inventory.IOError)
	site.must(site.Do(portal.Person{ID: "s1002"}, portal.Request{Verb: portal.Start, Lab: "os201", Seat: "s1002"}))
	site.Await("a pod in trouble and one on request", func(b *portal.Board) bool {
		return b.Pod("net101", "s1007").State.Wrong() && b.Pod("os201", "s1002").State == reconcile.StateReady
	})
	return site, labs
}

// visitor is a tab in which somebody has signed in.
type visitor struct {
	*browsertest.Tab
	t    *testing.T
	site *testSite
}

func visit(t *testing.T, b *browsertest.Browser, site *testSite, id string) visitor {
	v := visitor{b.Tab(t), t, site}
	v.Open(site.link(portal.Person{ID: id}))
	v.Await(`"connected" in document.querySelector("#live").dataset`)
	return v
}

func (v visitor) button(lab, seat string, verb portal.Verb) string {
	return "#" + elementID(v.site.Board().Pod(lab, seat)) + "-" + string(verb) + " > button"
}

func (v visitor) focused(selector string) bool {
	return browsertest.Eval[bool](v.Tab, fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

// press uses nothing but Tab and Enter.
func (v visitor) press(selector string) {
	v.t.Helper()
	for presses := 0; !v.focused(selector); presses++ {
		if presses > 100 {
			v.t.Fatalf("Tab does not reach %s", selector)
		}
		v.Do(chromedp.KeyEvent(kb.Tab))
	}
	v.Do(chromedp.KeyEvent(kb.Enter))
}

func (v visitor) awaitState(lab, seat, state string) {
	v.t.Helper()
	v.Await(fmt.Sprintf(`document.querySelector("#%s .pill").textContent === %q`, elementID(v.site.Board().Pod(lab, seat)), state))
}

// inspect checks what must hold of every page.
func (v visitor) inspect(name string) {
	v.t.Helper()
	v.Screenshot(name)
	v.Resize(360, 740)
	v.Prefer("dark")
	v.Screenshot(name + "-phone")
	if width := browsertest.Eval[int](v.Tab, "document.documentElement.scrollWidth"); width > 360 {
		v.t.Errorf("%s is %d pixels wide on a phone", name, width)
	}
	v.Resize(1280, 800)
	v.Prefer("light")
	const nameless = `[...document.querySelectorAll("a, button, select, input:not([type=hidden])")].
		filter(e => !e.ariaLabel && !e.labels?.length && !(e.matches("a, button") && e.textContent.trim())).map(e => e.outerHTML)`
	const twins = `[...document.querySelectorAll("[id]")].filter(e => document.getElementById(e.id) !== e).map(e => e.id)`
	for _, faults := range [][]string{browsertest.Eval[[]string](v.Tab, nameless), browsertest.Eval[[]string](v.Tab, twins), v.Errors()} {
		if len(faults) > 0 {
			v.t.Errorf("%s: %q", name, faults)
		}
	}
	for _, url := range v.Requests() {
		if !strings.HasPrefix(url, v.site.URL+"/") && !strings.HasPrefix(url, "data:") || strings.HasSuffix(url, "/x") {
			v.t.Errorf("%s loaded %s", name, url)
		}
	}
}

func TestPagesInChromium(t *testing.T) {
	site, labs := busySite(t)
	browser := browsertest.Start(t)
	t.Run("served", func(t *testing.T) {
		for _, test := range []struct {
			name, who string
			run       func(*testing.T, visitor)
		}{
			{"staff see the class", "ta", staffSeeTheClass},
			{"a student queues, starts and books by keyboard, and an admin sees the queue", "s1001", func(t *testing.T, v visitor) {
				studentByKeyboard(t, v)
				site.must(site.Do(portal.Person{ID: "s1002"}, portal.Request{Verb: portal.Start, Lab: "os201", Seat: "s1002"}))
				adminSeesTheSite(t, visit(t, browser, site, "root"))
			}},
			{"a reset asks first and can be undone", "s1004", resetAndUndo},
			{"markup stays text and links", "ta", markupStaysText},
			{"a page says that it is signed out", "s1005", signedOut},
		} {
			t.Run(test.name, func(t *testing.T) {
				t.Parallel()
				test.run(t, visit(t, browser, site, test.who))
			})
		}
	})
	v := visit(t, browser, site, "s1006")
	site.Shutdown()
	v.AwaitText("This page is out of date")
	site.Write(fmt.Sprintf("[serve]\nlisten = %q\n", strings.TrimPrefix(site.URL, "http://")) + labs)
	site.Reload()
	site.Await("the address", func(b *portal.Board) bool { return b.Site.Serve.Listen != "" })
	serveSite(t, site.Site)
	v.Await(`"connected" in document.querySelector("#live").dataset && document.querySelector("#link").hidden`)
}

func signedOut(t *testing.T, v visitor) {
	v.site.revoke(portal.Person{ID: "s1005"})
	v.AwaitText("You have been signed out.")
	if strings.Contains(browsertest.Eval[string](v.Tab, "document.body.innerHTML"), v.site.Board().Pod("net101", "s1005").Credentials.Password) {
		t.Error("the password is still in the page")
	}
}

func studentByKeyboard(t *testing.T, v visitor) {
	pod := v.site.Board().Pod("os201", "s1001")
	card, start := "#"+elementID(pod), v.button("os201", "s1001", portal.Start)
	v.press(start)
	v.AwaitText("There should be room at about")
	if text := v.Text(); strings.Contains(text, pod.Credentials.Password) || strings.Contains(text, "h1") || strings.Contains(text, "s1002") {
		t.Errorf("the page shows a password, a host or another seat:\n%s", text)
	}
	if !v.focused(start) {
		t.Error("the update took the focus from the button")
	}
	v.inspect("student")

	v.press(card + " .secret summary")
	v.press(card + " .copy")
	v.AwaitText("The password is copied.")
	v.press(card + " .booking summary")
	v.Do(chromedp.SetValue(chromedp.CSS(card+" [name=time]"), "18:30"), chromedp.SetValue(chromedp.CSS(card+" [name=minutes]"), "90"))
	v.site.must(v.site.Do(portal.Person{ID: "s1002"}, portal.Request{Verb: portal.Stop, Lab: "os201", Seat: "s1002"}))
	v.awaitState("os201", "s1001", "Ready")
	if !strings.Contains(v.Text(), pod.Credentials.Password) || !v.focused(card+" .booking summary") {
		t.Error("the update hid the password or moved the focus")
	}
	v.press(card + " .booking button")
	v.AwaitText("omorrow, 18:30–20:00")
	v.inspect("student-booked")
	v.press(card + " .booked button")
	v.Await(`!document.querySelector(".booked")`)
	if !v.focused(card) {
		t.Error("the focus left the lab with the booking")
	}
}

func resetAndUndo(t *testing.T, v visitor) {
	v.press(v.button("net101", "s1004", portal.Reset))
	v.AwaitText("You have used 0 of the 3 resets")
	v.inspect("reset")
	if pod := v.site.Board().Pod("net101", "s1004"); pod.Doing != "" || pod.Resets > 0 {
		t.Fatal("it was reset before the answer")
	}
	v.press(":popover-open .danger")
	undo := v.button("net101", "s1004", portal.Undo)
	v.Await(fmt.Sprintf("document.querySelector(%q)", undo+"[popovertarget]"))
	v.press(undo)
	v.press(":popover-open .danger")
	v.AwaitText("Asked to undo the reset.")
}

func markupStaysText(_ *testing.T, v visitor) {
	v.Open(v.site.URL + "/labs/sec301")
	v.AwaitText(markupSeat)
	v.press(v.button("sec301", markupSeat, portal.Start))
	v.awaitState("sec301", markupSeat, "Ready")
	v.inspect("markup")
	v.press("#" + elementID(v.site.Board().Pod("sec301", markupSeat)) + " .name")
	v.AwaitText("Seat " + markupSeat)
	v.press(v.button("sec301", markupSeat, portal.Stop))
	v.AwaitText("destroys the files on them")
	v.press(":popover-open .danger")
	v.AwaitText("Staff have stopped these machines")
	v.inspect("seat")
}

func staffSeeTheClass(t *testing.T, v visitor) {
	v.press(`nav [href="/labs"]`)
	v.AwaitText("1 to look at")
	v.inspect("classes")
	v.press("#lab-net101 a")
	v.AwaitText("11 of 12 ready")
	if text := browsertest.Eval[string](v.Tab, `document.querySelector("#troubles").innerText`); !strings.Contains(text, "s1007") {
		t.Errorf("the seats that need attention are %q", text)
	}
	v.inspect("lab")
	v.Resize(360, 900)
	v.Open(v.site.URL + "/labs/net101?view=screens")
	v.Await(`document.querySelector(".glass img").src.includes("?t=")`)
	if browsertest.Eval[bool](v.Tab, `[...document.querySelectorAll(".glass img")].at(-1).src.includes("?t=")`) {
		t.Error("a screen that is out of view was refreshed")
	}
	v.Resize(1280, 800)
	v.inspect("wall")
}

func adminSeesTheSite(t *testing.T, v visitor) {
	v.AwaitText("Number 1 on h1")
	v.inspect("admin")
	if charts := browsertest.Eval[int](v.Tab, `document.querySelectorAll("#week .chart").length`); charts < 2 {
		t.Errorf("the week has %d charts", charts)
	}
	v.Open(v.site.URL + "/admin/reports?days=7")
	v.AwaitText("h1: peak in each")
	v.inspect("reports")
}

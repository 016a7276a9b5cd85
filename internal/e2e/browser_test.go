package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"vclab/internal/browsertest"
)

const (
	consoleOpen = `document.getElementById("state").textContent == "connected"`
	// lit counts the bright parts of the screen's pixels. A blinking cursor is under a hundred.
	lit = `(c => c.width && c.getContext("2d").getImageData(0, 0, c.width, c.height).data.filter((v, i) => i % 4 < 3 && v > 100).length)(document.querySelector("#display canvas"))`
)

// desk is a student with both consoles of one machine open.
type desk struct{ screen, serial *browsertest.Tab }

// answers requires that a command typed on the serial console prints something.
func (d desk) answers(command, want string) {
	// chromedp's own Enter sends a character even if the page has taken the key, which no keyboard does.
	d.serial.Do(chromedp.KeyEvent(command), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
		return err
	}))
	d.serial.Await(fmt.Sprintf(`document.querySelector(".xterm-rows").textContent.includes(%q)`, want))
}

// typeOnScreen requires that the picture gains some text. chromedp never presses Shift, so keys must do without it.
func (d desk) typeOnScreen(keys string) {
	before := browsertest.Eval[int](d.screen, lit)
	d.screen.Do(chromedp.KeyEvent(keys))
	d.screen.Await(fmt.Sprintf("%s > %d", lit, before+500))
}

// bothAnswer makes a file through the screen, and finds it through the serial console.
func (d desk) bothAnswer(word string) {
	d.typeOnScreen("touch /tmp/" + word + "; ls /tmp\r")
	d.answers("until [ -e /tmp/"+word+" ]; do sleep .1; done; echo "+word+"-$((6*7))", word+"-42")
}

func TestStudentUsesBothConsolesBeforeAndAfterAMove(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, "--unprivileged", "1")
	// h1 is reached wholly by SSH, and h2 has a login beside its uri.
	s.set("hosts.h1", fmt.Sprintf("uri = %q", s.do("ssh", "1")), `accel = "tcg"`, `migration_address = "10.77.0.1"`)
	s.do("ssh", "2")
	s.setRoutedHost(2, `ssh = "root@h2"`)
	s.setLab("intro", `seats = ["ada"]`, "networks = []", `start = "on-request"`)
	serve := s.command("serve", "--listen", "127.0.0.1:0")
	serve.Env = append(serve.Env, "PATH="+filepath.Join(s.bed.Dir, "ssh")+":"+os.Getenv("PATH"))
	server := launch(t, serve)
	server.awaitSaying("people sign in")
	link := regexp.MustCompile(`http://\S+`).FindString(s.vclab("access", "intro", "--links").Stdout.String())
	origin, _, _ := strings.Cut(link, "/signin")
	machine := origin + "/labs/intro/seats/ada/machines/main/"

	browser := browsertest.Start(t)
	d := desk{browser.Tab(t), browser.Tab(t)}
	for _, tab := range []*browsertest.Tab{d.screen, d.serial} {
		tab.Open(link)
		tab.Await(`location.pathname == "/"`)
	}
	d.screen.AwaitText("main")
	d.serial.Open(machine + "serial")
	d.serial.AwaitText("The machine is saved.") // after the boot that every new machine is given
	d.serial.Screenshot("console-saved")
	for _, control := range []string{`form[action$="/start"] button.primary`, `a[href$="/screen"]`} {
		d.screen.Await(fmt.Sprintf("document.querySelector(%q)", control))
		d.screen.Do(chromedp.Click(control))
	}
	d.serial.Await(consoleOpen)
	d.answers("", "~ #")
	d.screen.Await(`document.getElementById("display").dataset.connections && ` + lit)
	d.typeOnScreen("\r")
	d.bothAnswer("before")

	wantNoVNCPort := func() {
		for _, i := range s.hosts {
			equal(t, hostName(i)+"'s ports on which QEMU listens", s.onHost(i, "ss -Hlntup | grep qemu || :"), "")
		}
	}
	wantNoVNCPort()
	from := s.machine("intro/ada/main").Host
	connections := browsertest.Eval[string](d.screen, `document.getElementById("display").dataset.connections`)
	d.serial.Await(`window.pills = [], new MutationObserver(() => pills.push(state.textContent)).observe(state, {childList: true}), true`)
	s.vclab("move", "intro/ada", hostName(other(from)))
	s.wantAllOn(other(from))
	// Both marks would be lost in a reload.
	d.screen.Await(`document.getElementById("display").dataset.connections > ` + connections + " && " + consoleOpen + " && " + lit)
	d.serial.Await(`pills.length && ` + consoleOpen)
	d.bothAnswer("after")
	wantNoVNCPort()

	// A phone's keyboard gives text, not keys.
	d.screen.Screenshot("console-screen")
	d.serial.Screenshot("console-serial")
	d.screen.Resize(390, 760)
	d.serial.Resize(390, 760)
	d.screen.Do(chromedp.Click("#keyboard"), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: "echo Phone_$((6*7)) >/dev/ttyS0\n"})
		return err
	}))
	d.answers("", "Phone_42")
	d.screen.Screenshot("console-screen-phone")
	d.serial.Screenshot("console-serial-phone")

	// The student and the reconciler both hear a cold boot.
	connections = browsertest.Eval[string](d.screen, `document.getElementById("display").dataset.connections`)
	d.answers("clear; echo gone-$((6*7))", "gone-42")
	d.answers("poweroff -f", "")
	d.screen.AwaitText("The machine is off.")
	equal(t, "starting it again", browsertest.Eval[int](d.screen, `fetch("../../start", {method: "POST"}).then(r => r.status)`), 200)
	d.serial.Await(`document.querySelector(".xterm-rows").textContent.includes("READY")`)
	d.screen.Await(`document.getElementById("display").dataset.connections > ` + connections + " && " + lit)

	d.serial.Await(consoleOpen)
	d.answers("clear; echo again-$((6*7))", "again-42")
	d.screen.Await(`window.confirm = () => true`)
	d.screen.Do(chromedp.Click("#zoom"), chromedp.Click("#full"))
	d.screen.Await(`document.fullscreenElement && document.querySelector("#display canvas").offsetWidth == 720`)
	d.screen.Do(chromedp.Click("#reboot"))
	d.serial.Await(`document.querySelector(".xterm-rows").textContent.includes("READY")`)

	for _, tab := range []*browsertest.Tab{d.screen, d.serial} {
		tab.Do(chromedp.KeyEvent(".", chromedp.KeyModifiers(chromedp.ModifierCtrl, chromedp.ModifierShift)))
		tab.Await(`document.activeElement.id == "zoom"`)
		equal(t, "the page's errors", tab.Errors(), nil)
	}
	equal(t, "the screenshot's size", browsertest.Eval[[]int](d.screen,
		`fetch("screen.png").then(r => r.blob()).then(createImageBitmap).then(b => [b.width, b.height])`), []int{360, 200})
	events := s.vclab("events", "intro/ada").Stdout.String()
	equal(t, "visits in\n"+events, len(regexp.MustCompile(`viewed.*web:ada`).FindAllString(events, -1)), 2)
}

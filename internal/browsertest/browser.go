// Package browsertest drives a real, headless Chromium for tests. Without one, they fail.
package browsertest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// patience bounds each step, on a machine that may be busy.
const patience = 60 * time.Second

// Browser is one Chromium, which ends with the test that started it.
type Browser struct{ ctx context.Context }

// Start runs the program that VCLAB_CHROMIUM names, or else the chromium on PATH.
func Start(t testing.TB) *Browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("VCLAB_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v: install chromium, or name it in VCLAB_CHROMIUM", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, end := chromedp.NewContext(allocator)
	t.Cleanup(end)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start %s: %v", path, err)
	}
	return &Browser{ctx}
}

// Tab has cookies of its own. Its methods fail the test on any error.
type Tab struct {
	// Context is for chromedp's own functions.
	Context context.Context

	t                testing.TB
	mu               sync.Mutex
	errors, requests []string
}

// Tab opens an empty one of 1280 by 800 pixels, which is closed at the end of the test.
func (b *Browser) Tab(t testing.TB) *Tab {
	t.Helper()
	ctx, end := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	var wg sync.WaitGroup
	t.Cleanup(func() {
		end()
		wg.Wait()
	})
	// A tab lives as long as the context of its first action, so this one has no deadline.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("open a tab: %v", err)
	}
	tab := &Tab{Context: ctx, t: t}
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	wg.Go(func() {
		for m, err := range console {
			if err == nil && (m.Type == chromedp.ConsoleError || m.IsException()) {
				tab.note(&tab.errors, m.Text+" "+m.URL)
			}
		}
	})
	wg.Go(func() {
		for r, err := range requests {
			if err == nil {
				tab.note(&tab.requests, r.Request.URL)
			}
		}
	})
	tab.Resize(1280, 800)
	return tab
}

func (t *Tab) note(list *[]string, item string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, item)
}

// Errors returns those that its console has shown, which include failed loads and breaches of a page's policy.
func (t *Tab) Errors() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.errors)
}

// Requests returns the URL of everything that it has asked for, except websockets.
func (t *Tab) Requests() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.requests)
}

// Run returns the result of an action.
func Run[T any](t *Tab, action chromedp.Action[T]) T {
	t.t.Helper()
	ctx, cancel := context.WithTimeout(t.Context, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		t.t.Fatalf("%v; the console has %q", err, t.Errors())
	}
	return result
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](t *Tab, expression string) T {
	t.t.Helper()
	return Run(t, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Do takes steps in turn.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	t.t.Helper()
	Run(t, chromedp.Steps(steps...))
}

// Open loads a page.
func (t *Tab) Open(url string) {
	t.t.Helper()
	t.Do(chromedp.Navigate(url))
}

// Resize sets the size of its window.
func (t *Tab) Resize(width, height int64) {
	t.t.Helper()
	t.Do(chromedp.EmulateViewport(width, height))
}

// Prefer sets its colour scheme to "light" or "dark".
func (t *Tab) Prefer(scheme string) {
	t.t.Helper()
	t.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}} //nolint:misspell // CSS spells it so
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	}))
}

// Await returns once a JavaScript expression is true, in this page or one that follows it.
func (t *Tab) Await(expression string) {
	t.t.Helper()
	ctx, cancel := context.WithTimeout(t.Context, patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		// It fails while a page is being replaced.
		if holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](fmt.Sprintf("!!(%s)", expression))); err == nil && holds {
			return
		}
	}
	t.t.Fatalf("timed out before %s; the console has %q, and the page says:\n%s", expression, t.Errors(), t.Text())
}

// AwaitText returns once the page shows some text.
func (t *Tab) AwaitText(text string) {
	t.t.Helper()
	t.Await("document.body.innerText.includes(" + strconv.Quote(text) + ")")
}

// Text returns what the page shows.
func (t *Tab) Text() string {
	t.t.Helper()
	return Eval[string](t, "document.body.innerText")
}

// Screenshot saves the whole page as NAME.png in the folder that VCLAB_SCREENSHOTS names, if that is set.
func (t *Tab) Screenshot(name string) {
	t.t.Helper()
	if dir := os.Getenv("VCLAB_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), Run(t, chromedp.FullScreenshot(100)), 0o666); err != nil {
			t.t.Fatal(err)
		}
	}
}

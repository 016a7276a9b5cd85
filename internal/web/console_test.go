package web

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"weak"

	"github.com/coder/websocket"

	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/inventory"
)

func TestConsolesServeOnlyWhatTheyNeedAndSayWhatToInstall(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"core/rfb.js": {}, "core/notes.txt": {}, "app/ui.js": {}, "vnc.html": {}}); err != nil {
		t.Fatal(err)
	}
	tables := fmt.Sprintf("[serve]\nnovnc = %q\nxterm = %[1]q\n[labs.a]\nimage = \"tiny\"\nmemory = \"1GiB\"\nseats = 1\n", dir)
	s := serveSite(t, portaltest.New(t, 1, 8*inventory.GiB, tables).Start())
	s.Await("the machine", func(b *portal.Board) bool { return b.Pod("a", "1").Machine("main") != nil })
	c := s.client(portal.Person{ID: "1", Lab: "a"})
	s.expectStatus(http.StatusOK, c, "GET /lib/novnc/core/rfb.js")
	for _, name := range []string{"novnc/core/notes.txt", "novnc/app/ui.js", "novnc/vnc.html", "novnc/core/%2e%2e/app/ui.js", "novnc/core/", "xterm.js"} {
		s.expectStatus(http.StatusNotFound, c, "GET /lib/"+name)
	}
	for kind, missing := range map[string]bool{"screen": false, "serial": true} {
		page := s.expectStatus(http.StatusOK, c, "GET /labs/a/seats/1/machines/main/"+kind).body
		if strings.Contains(page, "install the Debian package node-xterm") != missing || strings.Contains(page, "<script") == missing {
			t.Errorf("the %s page is\n%s", kind, page)
		}
	}
}

func TestModulesAreLinkedOnceEachAndFromTheirOwnFolderOnly(t *testing.T) {
	dir := fstest.MapFS{
		"lib/main.js":      {Data: []byte(`require("./ui/part"); require('./ui/part.js')`)},
		"lib/ui/part.js":   {Data: []byte(`require("../main") // part`)},
		"lib/main.test.js": {Data: []byte(`unneeded`)},
		"lib/stray.js":     {Data: []byte(`require("../../outside")`)},
	}
	linked, err := linkModules(dir, "lib/main.js")
	text := string(linked)
	if err != nil || !strings.Contains(text, "require(1); require(1)") || strings.Count(text, "require(0) // part") != 1 || strings.Contains(text, "unneeded") {
		t.Errorf("got %v and\n%s", err, text)
	}
	if _, err := linkModules(dir, "lib/stray.js"); err == nil {
		t.Error("a module from outside the folder was linked")
	}
}

func TestAConsoleKeepsNoOldBoardAlive(t *testing.T) {
	t.Parallel()
	s := readySite(t, twoSeats)
	options := &websocket.DialOptions{HTTPClient: s.client(seatOwner)}
	before := weak.Make(s.Board())
	conn, _, err := websocket.Dial(t.Context(), s.URL+"/labs/a/seats/s1/machines/main/screen/socket", options) //nolint:bodyclose // Dial does
	s.must(err)
	defer func() { _ = conn.CloseNow() }()
	after := weak.Make(s.Board())
	s.Write(twoSeats + "staff = [\"ta\"]\n")
	s.Reload()
	for began := time.Now(); before.Value() != nil || after.Value() != nil; runtime.GC() {
		if time.Sleep(50 * time.Millisecond); time.Since(began) > 10*time.Second {
			t.Fatal("the Board on which it was opened is still held")
		}
	}
}

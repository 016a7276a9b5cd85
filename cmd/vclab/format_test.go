package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/store"
)

// stateless are the verbs that never open the site's state.
var stateless = []string{"demo", "init", "version", "pack", "host", "image", "trash", "snapshot", "bench"}

// stateful has a use of every other verb.
var stateful = []string{
	"doctor", "validate", "plan", "apply", "apply --quiet", "serve --listen 127.0.0.1:0", "pause", "resume",
	"inventory", "status", "explain intro/1", "capacity", "queue", "events", "report",
	"start intro", "stop intro", "extend intro", "console intro/1", "ssh intro/1", "access intro", "access --admin", "move intro h1",
	"reset intro", "snapshot create intro", "snapshot list", "snapshot restore intro a", "snapshot delete intro a",
	"run intro -- true", "handout intro lab.toml .", "collect intro work out", "export intro out", "import .",
	"host drain h1", "host restore h1", "host dead h1 --yes", "host wake h1", "rebalance --yes",
	"image list", "image pull", "image capture intro/1", "image rollback disk",
	"trash list", "trash restore intro/1", "trash add intro/1", "purge --yes", "recover --yes",
	"simulate --history", "bench switch --host h1",
}

func TestEveryVerbRefusesANewerStateFileUntouched(t *testing.T) {
	for _, verb := range verbs() {
		name := strings.TrimPrefix(verb.CommandPath(), "vclab ")
		if !slices.Contains(stateless, name) && !slices.ContainsFunc(stateful, func(use string) bool { return strings.HasPrefix(use+" ", name+" ") }) {
			t.Errorf("%s is not tried", name)
		}
	}
	manifest, err := os.ReadFile("../../internal/archive/testdata/manifest1.json")
	must(t, err)
	for _, crashed := range []bool{false, true} {
		t.Chdir(t.TempDir())
		writeNewerSite(t, crashed)
		must(t, os.WriteFile("manifest.json", manifest, 0o600))
		before := stateFiles(t)
		for _, use := range stateful {
			var out bytes.Buffer
			root := rootCommand(&app{stdout: &out, stderr: &out})
			root.SetArgs(append([]string{"-c", "lab.toml"}, strings.Fields(use)...))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // in case serve does start
			err := root.ExecuteContext(ctx)
			cancel()
			want := fmt.Sprintf("state.db: its format is version %d, and this vclab knows %d at most: upgrade vclab", store.Format()+1, store.Format())
			if err == nil || !strings.Contains(err.Error()+out.String(), want) {
				t.Errorf("%s: %v: %s", use, err, &out)
			}
			if !cmp.Equal(stateFiles(t), before) {
				t.Fatalf("%s changed the state folder (after a crash: %t)", use, crashed)
			}
		}
	}
}

// writeNewerSite leaves in the working folder what a later release would. After a crash, only the log has the new version.
func writeNewerSite(t *testing.T, crashed bool) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile("disk.raw", make([]byte, 1<<20), 0o600))
	must(t, os.WriteFile("lab.toml", fmt.Appendf(nil, `hosts.h1.uri = "qemu+unix:///system?socket=%s/absent"
images.disk.source = "disk.raw"
labs.intro = { image = "disk", memory = "1GiB", seats = 2 }`, dir), 0o600))
	s, err := store.Create(dir)
	must(t, err)
	must(t, s.Close())
	db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	must(t, err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprint("CREATE TABLE novelty (n); PRAGMA user_version = ", store.Format()+1))
	must(t, err)
	if !crashed {
		must(t, db.Close())
	}
	must(t, os.CopyFS("vclab-state", os.DirFS(dir)))
	if logged := len(stateFiles(t)["state.db-wal"]) > 0; logged != crashed {
		t.Fatalf("there is a log: %t", logged)
	}
}

// stateFiles leaves out the log's index, which holds no data, and in which every reader signs itself.
func stateFiles(t *testing.T) map[string]string {
	t.Helper()
	entries, err := os.ReadDir("vclab-state")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, e := range entries {
		content, _ := os.ReadFile(filepath.Join("vclab-state", e.Name())) // a folder counts by its name
		files[e.Name()] = string(content)
	}
	delete(files, "state.db-shm")
	return files
}

package archive

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func qcow2(t testing.TB, options ...string) []byte {
	path := filepath.Join(t.TempDir(), "disk")
	if out, err := exec.Command("qemu-img", append(append([]string{"create", "-f", "qcow2"}, options...), path, "4M")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

var noon = time.Date(2027, 3, 26, 12, 0, 0, 0, time.UTC)

// put writes an archive of a seat of the lab intro.
func put(t testing.TB, dir, seat string, disk []byte, machines ...string) *Archive {
	d, err := newDraft(filepath.Join(dir, "intro", seat), Manifest{Format: Format, Lab: "intro", Seat: seat, Taken: noon}, nil)
	must(t, err)
	for _, name := range machines {
		f, err := d.add(context.Background(), name+".qcow2", bytes.NewReader(disk))
		must(t, err)
		d.Machines = append(d.Machines, Machine{Name: name, Disks: []Disk{{File: f}}})
	}
	must(t, d.commit())
	return &d.Archive
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, without %q", err, text)
	}
}

func TestAnyFolderStandsForEachSeatsLatest(t *testing.T) {
	dir, disk := t.TempDir(), qcow2(t)
	old, latest, other := put(t, dir, "ada", disk, "main"), put(t, dir, "ada", disk, "main"), put(t, dir, "bob", disk, "main")
	_, err := newDraft(filepath.Join(dir, "intro", "cut short"), Manifest{}, nil)
	must(t, err)
	for path, want := range map[string][]string{
		dir: {latest.Dir, other.Dir}, dir + "/intro/": {latest.Dir, other.Dir}, dir + "/intro/ada": {latest.Dir},
		old.Dir: {old.Dir}, old.Dir + "/main.qcow2": {old.Dir},
	} {
		found, err := Find(path)
		must(t, err)
		var got []string
		for _, a := range found {
			got = append(got, a.Dir)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s has %v, not %v", path, got, want)
		}
	}
	_, err = Find(t.TempDir())
	wantError(t, err, "holds no archive")
	must(t, os.Remove(filepath.Join(latest.Dir, manifestName)))
	_, err = Find(dir)
	wantError(t, err, latest.Dir)
}

func TestPruningKeepsTheLatestAndWhatIsNotAnArchive(t *testing.T) {
	dir, disk := t.TempDir(), qcow2(t)
	var last *Archive
	for range 4 {
		last = put(t, dir, "ada", disk, "main")
	}
	seat := filepath.Dir(last.Dir)
	must(t, os.Mkdir(filepath.Join(seat, "marks"), 0o700))
	for _, c := range [][2]int{{0, 5}, {9, 5}, {2, 3}, {1, 2}} {
		must(t, prune(seat, c[0]))
		if left, _ := os.ReadDir(seat); len(left) != c[1] || last.Verify(t.Context()) != nil {
			t.Fatalf("keeping %d left %v", c[0], left)
		}
	}
}

func TestUnsoundArchiveIsRefused(t *testing.T) {
	disk := qcow2(t)
	edit := func(file, from, to string) func(*Archive) {
		return func(a *Archive) {
			data, err := os.ReadFile(filepath.Join(a.Dir, file))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(a.Dir, file), bytes.Replace(data, []byte(from), []byte(to), 1), 0o600))
		}
	}
	for want, c := range map[string]struct {
		disk  []byte
		spoil func(*Archive)
	}{
		"names a backing file":  {disk: qcow2(t, "-u", "-b", "elsewhere", "-F", "raw")},
		"external data file":    {disk: qcow2(t, "-o", "data_file="+filepath.Join(t.TempDir(), "data"))},
		"is raw, not qcow2":     {disk: bytes.Repeat([]byte("raw "), 1024)},
		"checksum":              {disk, edit("main.qcow2", "dirty", "DIRTY")},
		"that it was written":   {disk, edit("main.qcow2", "dirty", "")},
		"upgrade vclab":         {disk, edit(manifestName, `archive": 1`, `archive": 2`)},
		"a name in this folder": {disk, edit(manifestName, `"main.qcow2`, `"../main.qcow2`)},
		"not a machine's name":  {disk, edit(manifestName, `"main"`, `"a/b"`)},
		"not a plain file": {disk, func(a *Archive) {
			must(t, os.Rename(a.Dir+"/main.qcow2", a.Dir+"/other"))
			must(t, os.Symlink("other", a.Dir+"/main.qcow2"))
		}},
	} {
		a := put(t, t.TempDir(), "ada", c.disk, "main")
		if c.spoil != nil {
			c.spoil(a)
		}
		found, err := Find(a.Dir)
		if err == nil {
			err = found[0].Verify(t.Context())
		}
		wantError(t, err, want)
	}
}

func TestArchivesFindTheirMachines(t *testing.T) {
	dir, disk := t.TempDir(), qcow2(t)
	ada, bob, pair := put(t, dir, "ada", disk, "main"), put(t, dir, "bob", disk, "main"), put(t, dir, "eve", disk, "x", "y")
	seats := []string{"ada", "bob", "eve"}
	labs := []lab.Lab{
		{Name: "intro", Seats: seats[:1], Machines: []lab.Machine{{Name: "main"}}},
		{Name: "resit", Seats: seats, Machines: []lab.Machine{{Name: "vm"}}},
		{Name: "net", Seats: seats, Machines: []lab.Machine{{Name: "x"}, {Name: "y"}}},
		{Name: "win", Seats: seats, Machines: []lab.Machine{{Name: "main", Devices: inventory.Devices{UEFI: true}}}},
	}
	for _, c := range []struct {
		archives []*Archive
		as, want string
	}{
		{[]*Archive{ada}, "", "[intro/ada/main]"},
		{[]*Archive{ada, bob}, "resit", "[resit/ada/vm resit/bob/vm]"},
		{[]*Archive{pair}, "net/ada", "[net/ada/x net/ada/y]"},
		{[]*Archive{pair}, "net/ada/y", "[net/ada/y]"},
		{[]*Archive{ada}, "net/bob/x", "[net/bob/x]"},
		{[]*Archive{ada, bob}, "", "no seat intro/bob"},
		{[]*Archive{ada, bob}, "resit/ada", "is one seat"},
		{[]*Archive{ada, ada}, "", "one at a time"},
		{[]*Archive{pair}, "resit", "has no machine x"},
		{[]*Archive{pair}, "resit/ada/vm", "it has no machine vm"},
		{[]*Archive{ada}, "win", "booted with BIOS"},
	} {
		as, _ := reconcile.ParseTarget(c.as)
		intents, err := Wishes(c.archives, labs, as)
		var got []reconcile.Target
		for _, i := range intents {
			got = append(got, i.Target)
		}
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("as %q: %v, %v; want %s", c.as, got, err, c.want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	text, err := os.ReadFile(filepath.Join(put(f, f.TempDir(), "ada", []byte("disk"), "x", "y").Dir, manifestName))
	must(f, err)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parse(bytes.NewReader(text))
		if err != nil {
			return
		}
		a := Archive{"/archive", m}
		for _, file := range a.files() {
			if filepath.Dir(a.locate(file).Path) != a.Dir {
				t.Errorf("%q is outside the archive", file.Name)
			}
		}
	})
}

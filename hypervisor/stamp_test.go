package hypervisor

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// docs/architecture.md says how to add the fixture of a new version.
func TestMetadataOfEveryVersionRebuildsItsPod(t *testing.T) {
	for version := 1; version <= inventory.StampVersion; version++ {
		text, err := os.ReadFile(fmt.Sprintf("testdata/stamp%d.xml", version))
		if err != nil {
			t.Fatal(err)
		}
		s := parseStamp(string(text))
		if s == nil || s.Version != version || s.Site != "default" || s.Lab != "intro" || s.Seat != "ada" || s.Machine != "main" || s.Revision == 0 {
			t.Fatalf("version %d was read as %+v", version, s)
		}
		var in reconcile.Input
		in.Site.Name, in.Site.Hosts = s.Site, []lab.Host{{Name: "h2"}}
		in.Surveys = map[string]inventory.Host{"h2": {
			Name: "h2", Facts: &inventory.Facts{}, Domains: []inventory.Domain{{UUID: s.UUID, Stamp: s}},
			Pool: inventory.Pool{Volumes: []inventory.Volume{{Name: reconcile.Marker(s.Site, "lost")}}},
		}}
		r, err := reconcile.Recover(in)
		if err != nil || len(r.Pods) != 1 {
			t.Fatalf("version %d: recovered %+v, %v", version, r, err)
		}
		if m := r.Pods[0].Machines[0]; !strings.HasSuffix(m.Disk, ".g2.qcow2") || len(m.Left) != 4 || len(m.Hardware.Data) != 1 {
			t.Errorf("version %d: the machine has two disks, moved and had a snapshot, but is %+v", version, m)
		}
		record := json.NewDecoder(strings.NewReader(s.Record))
		record.DisallowUnknownFields()
		if err := record.Decode(new(reconcile.Pod)); err != nil {
			t.Errorf("version %d: %v", version, err)
		}
	}
}

package archive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"
)

// docs/architecture.md says how to add the fixture of a new version.
func TestManifestOfEveryVersionOpensWhole(t *testing.T) {
	for version := 1; version <= Format; version++ {
		text, err := os.ReadFile(fmt.Sprintf("testdata/manifest%d.json", version))
		must(t, err)
		m, err := parse(bytes.NewReader(text))
		must(t, err)
		if disks := m.Machines[0].Disks; m.Format != version || m.Seat != "ada" || m.Taken.IsZero() || len(disks) != 2 || disks[1].Data != "work" {
			t.Errorf("version %d was read as %+v", version, m)
		}
		strict := json.NewDecoder(bytes.NewReader(text))
		strict.DisallowUnknownFields()
		must(t, strict.Decode(&m))
	}
}

package reconcile

import (
	"regexp"
	"strings"
	"testing"

	"vclab/inventory"
)

func FuzzStampIsRefusedOrWrittenAgainUnchanged(f *testing.F) {
	f.Add(`{"id":"p","lab":"a","seat":"1","move":{"from":"h","cargo":[{"machine":"m"}]},"machines":[{"id":"m","uuid":"u","name":"main",` +
		`"hardware":{"nics":[{"address":"10.0.0.2/24"}],"data":[{"name":"w"}]},"left":[{"id":"r"}]}]}`)
	f.Fuzz(func(t *testing.T, record string) {
		host := inventory.Host{Name: "h"}
		p, err := readStamp(inventory.Domain{UUID: "u", Stamp: &inventory.Stamp{Version: 1, Record: record}}, host)
		if err != nil {
			return
		}
		first := p.Stamp("cs", &p.Machines[0])
		if p, err = readStamp(inventory.Domain{UUID: "u", Stamp: &first}, host); err != nil {
			t.Fatalf("%s is refused: %v", first.Record, err)
		}
		if second := p.Stamp("cs", &p.Machines[0]); second.Record != first.Record {
			t.Errorf("%s came back as %s", first.Record, second.Record)
		}
	})
}

var hostName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,60}[a-z0-9])?$`)

func FuzzVolumesNameTellsWhoseItIs(f *testing.F) {
	f.Add("net101", "Éva.o'brien/../x", "main")
	f.Add("-", "学生", strings.Repeat("m", 99))
	f.Fuzz(func(t *testing.T, lab, seat, machine string) {
		p, m := Pod{ID: "0123456789ab", Lab: lab, Seat: seat}, Machine{ID: "ba9876543210", Name: machine}
		m.name("cs", &p, false)
		if bridge := p.Switch("cs", NIC{Network: machine + "x"}).Bridge; !hostName.MatchString(m.Hostname) || len(m.Disk) > 128 || len(bridge) > 15 {
			t.Errorf("it has the names %q, %q and %q", m.Hostname, m.Disk, bridge)
		}
		if label, _, _ := strings.Cut(strings.TrimPrefix(m.Disk, volumePrefix("cs")), "."); label != slug(lab, seat, machine) || !m.owns(Remnant{Disk: m.Disk}) {
			t.Errorf("%s is not known for its own", m.Disk)
		}
	})
}

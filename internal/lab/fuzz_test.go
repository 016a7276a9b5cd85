package lab

import (
	"regexp"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

var faultLine = regexp.MustCompile(`^lab\.toml(:\d+)?: \PC+$`)

func FuzzLoad(f *testing.F) {
	f.Add(intro)
	f.Add(intro + "networks.lan = {}\nmachines.a = { networks = ['lan'], addresses.lan = '10.0.0.1' }\n")
	f.Add(strings.ReplaceAll(repoFile(f, "lab.toml.example"), "images/debian-12-genericcloud-amd64", "d"))
	dir := f.TempDir()
	write(f, dir+"/d.qcow2", "")
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parse("lab.toml", text)
		var spec Spec
		if err == nil {
			l := loader{dir: dir, strategies: strategies}
			spec = l.read(root.table(topKeys...))
			err = root.faults.err()
		}
		errs := []error{err}
		for _, invalid := range spec.Invalid {
			errs = append(errs, invalid.Err)
		}
		for _, err := range errs {
			if err == nil {
				continue
			}
			for line := range strings.SplitSeq(err.Error(), "\n") {
				if !faultLine.MatchString(line) {
					t.Errorf("malformed message %q", line)
				}
			}
		}
		for _, l := range spec.Labs {
			if len(l.Seats) == 0 || len(l.Machines) == 0 {
				t.Errorf("accepted an empty lab: %+v", l)
			}
			for _, m := range l.Machines {
				if m.Memory < minMemory || m.CPUs < 1 || m.Image.Disk.Location == "" || m.miswired() {
					t.Errorf("accepted an incomplete machine: %+v", m)
				}
			}
		}
	})
}

func FuzzScanAgreesWithTheLibrary(f *testing.F) {
	f.Add(intro)
	f.Add("a = '''x=''''\nb = \"\"\"\\\"\"\"[\"\"\"\n[['c=']] # = [\nd = [[1], {e = ''},\n[2]]\n[f]\n")
	f.Fuzz(func(t *testing.T, text string) {
		mentions, err := scan("lab.toml", text)
		if err != nil {
			return
		}
		if meta, err := toml.Decode(text, &struct{}{}); err == nil && len(meta.Keys()) != len(mentions) {
			t.Errorf("found %d of %d keys", len(mentions), len(meta.Keys()))
		}
	})
}

func FuzzUnitsAreNeverNegative(f *testing.F) {
	for _, s := range []string{"1.5 GiB", "100Mbit/s", "1h 30 min", "0", "99999999999999999999P"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		size, _ := ParseSize(s)
		rate, _ := parseRate(s)
		length, _ := ParseDuration(s)
		if size < 0 || rate < 0 || length < 0 {
			t.Errorf("%q gave %d, %d and %d", s, size, rate, length)
		}
	})
}

func FuzzASeatHasOneSpelling(f *testing.F) {
	for _, s := range []string{" Ada ", "E\u0301va", "İz", "学生 1"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		seat, err := ParseSeat(s)
		if err != nil {
			return
		}
		if again, err := ParseSeat(seat); again != seat {
			t.Errorf("%q gave %q, and that %q, %v", s, seat, again, err)
		}
	})
}

func FuzzUserData(f *testing.F) {
	f.Add("\n  #cloud-config\n  users: [a]\n  b: &x [*x]\n")
	f.Add("Content-Type: multipart/mixed; boundary=b\n\n--b--")
	f.Fuzz(func(t *testing.T, text string) {
		text = dedent(text)
		if checkUserData(text) != nil {
			return
		}
		if dedent(text) != text || !strings.ContainsAny(text[:1], "#cCmM") {
			t.Errorf("accepted %q", text)
		}
	})
}

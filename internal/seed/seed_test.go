package seed

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	mimeparts "mime/multipart"
	"net/mail"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	backend "github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
	"go.yaml.in/yaml/v3"

	"vclab/internal/lab"
)

func sample() Config {
	return Config{InstanceID: "id-1", Hostname: "intro-1", User: "student", Password: "pw", NICs: []NIC{
		{MAC: "52:54:00:00:00:01", DHCP: true},
		{MAC: "52:54:00:00:00:02", Address: netip.MustParsePrefix("192.168.100.10/24")},
		{MAC: "52:54:00:00:00:03"},
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readBack makes a seed, and returns one of its files.
func readBack(t *testing.T, c Config, name string) string {
	t.Helper()
	iso, err := ISO(c)
	must(t, err)
	if len(iso)%512 != 0 {
		t.Errorf("%d bytes are not whole sectors", len(iso))
	}
	path := filepath.Join(t.TempDir(), "seed.iso")
	must(t, os.WriteFile(path, iso, 0o600))
	disc, err := backend.OpenFromPath(path, true)
	must(t, err)
	defer disc.Close()
	fs, err := iso9660.Read(disc, int64(len(iso)), 0, blockSize)
	must(t, err)
	if label := strings.TrimRight(fs.Label(), " \x00"); label != "cidata" {
		t.Errorf("labelled %q", label)
	}
	data, err := fs.ReadFile(name)
	must(t, err)
	return string(data)
}

func TestMetaDataAndNetworkHaveTheirFixedShape(t *testing.T) {
	for name, want := range map[string]string{
		"meta-data": `{"instance-id":"id-1","local-hostname":"intro-1"}`,
		"network-config": `{"version":2,"ethernets":{"nic0":{"match":{"macaddress":"52:54:00:00:00:01"},"dhcp4":true},` +
			`"nic1":{"match":{"macaddress":"52:54:00:00:00:02"},"addresses":["192.168.100.10/24"]}}}`,
	} {
		if got := readBack(t, sample(), name); got != want+"\n" {
			t.Errorf("%s is %s", name, got)
		}
	}
}

func TestAPasswordStaysText(t *testing.T) {
	for _, password := range []string{"no", "0123", `a"b\c: #{d}`, "é😀<&>"} {
		c := sample()
		c.Password = password
		text := readBack(t, c, "user-data")
		var got struct {
			Users []struct {
				Name     string
				Password yaml.Node `yaml:"plain_text_passwd"`
			}
		}
		must(t, yaml.Unmarshal([]byte(text), &got))
		if u := got.Users[0]; !strings.HasPrefix(text, "#cloud-config\n") || u.Name != "student" || u.Password.Value != password || u.Password.Tag != "!!str" {
			t.Errorf("%q became %s", password, text)
		}
	}
}

func TestTheLabsUserDataArrivesUnchangedBeforeTheAccount(t *testing.T) {
	const nested = "--x\n\n#!/bin/sh\n--x--\n"
	for userData, want := range map[string]string{
		"#cloud-config\nusers: [teacher]\n":                      "#cloud-config\nusers: [teacher]\n",
		"#!/bin/sh\necho é\n--vclab":                             "#!/bin/sh\necho é\n--vclab",
		"Content-Type: multipart/mixed; boundary=x\n\n" + nested: nested,
	} {
		c := sample()
		c.UserData = userData
		message, err := mail.ReadMessage(strings.NewReader(readBack(t, c, "user-data")))
		must(t, err)
		_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
		must(t, err)
		parts := mimeparts.NewReader(message.Body, parameters["boundary"])
		if got, _ := nextPart(t, parts); got != want {
			t.Errorf("%q became %q", want, got)
		}
		if got, rule := nextPart(t, parts); !strings.Contains(got, `"name":"student"`) || !strings.Contains(rule, "list(append)") {
			t.Errorf("the account is %q, merged by %q", got, rule)
		}
	}
}

func nextPart(t *testing.T, parts *mimeparts.Reader) (body, mergeType string) {
	t.Helper()
	p, err := parts.NextPart()
	must(t, err)
	data, err := io.ReadAll(p)
	must(t, err)
	if p.Header.Get("Content-Transfer-Encoding") == "base64" {
		data, err = base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(data))
		must(t, err)
	}
	return string(data), p.Header.Get("Merge-Type")
}

func TestTheLargestUserDataFits(t *testing.T) {
	c := sample()
	c.UserData = "#!" + strings.Repeat("é", int(lab.MaxUserData)/2-1)
	if iso, err := ISO(c); err != nil || len(iso) > int(MaxSize) {
		t.Errorf("%d bytes, %v", len(iso), err)
	}
}

func TestBadConfigsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"instance id": func(c *Config) { c.InstanceID = "" },
		"password":    func(c *Config) { c.Password = "a\nb" },
		"user":        func(c *Config) { c.User = "a:b" },
		"card 1":      func(c *Config) { c.NICs[1].MAC = "52" },
		"limit":       func(c *Config) { c.UserData = strings.Repeat("#", int(MaxSize)) },
	} {
		c := sample()
		spoil(&c)
		if _, err := ISO(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestSeedsMadeAtOnceStayApartAndLeaveNoFiles(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var makers sync.WaitGroup
	for i := range 16 {
		makers.Go(func() {
			c := sample()
			c.Hostname = fmt.Sprintf("host-%02d", i)
			if iso, err := ISO(c); !bytes.Contains(iso, []byte(c.Hostname)) {
				t.Errorf("%s is not in its seed: %v", c.Hostname, err)
			}
		})
	}
	makers.Wait()
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func BenchmarkISO(b *testing.B) {
	for b.Loop() {
		if _, err := ISO(sample()); err != nil {
			b.Fatal(err)
		}
	}
}

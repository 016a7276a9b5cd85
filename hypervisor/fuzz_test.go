package hypervisor

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/digitalocean/go-libvirt/socket"
	"libvirt.org/go/libvirtxml"

	"vclab/internal/libvirtconf"
	"vclab/inventory"
)

func FuzzURI(f *testing.F) {
	f.Add("qemu+ssh://me@[::1]:22/system?keyfile=/a%20b;no_verify=1", "")
	f.Add("lab", "uri_aliases = [\"lab=xen+tls://h/\"]\nremote_mode = 'direct'")
	f.Add("qemu:///session?socket=/s&x=1", "")
	f.Fuzz(func(t *testing.T, uri, conf string) {
		e, err := parseWith(libvirtconf.Conf(conf), uri)
		if err != nil {
			return
		}
		if !slices.Contains([]string{"unix", "tcp", "tls", "ssh"}, e.transport) || (e.transport == "unix") != (e.host == "") || strings.HasPrefix(e.host, "-") {
			t.Errorf("accepted as %+v", e)
		}
		for name := range e.options {
			if !slices.Contains(clientOptions, name) {
				t.Errorf("kept the daemon's option %q", name)
			}
		}
	})
}

func FuzzStampComesBackAsItWasWritten(f *testing.F) {
	f.Add("a<b>&\"'", `{"seat":"]]> é"}`, 3, uint32(0), true)
	f.Add("", "\t\r\n", -1, uint32(1e9), false)
	f.Fuzz(func(t *testing.T, seat, record string, revision int, retired uint32, qualified bool) {
		s := inventory.Stamp{Version: 1, Site: "cs", UUID: "u", Lab: "a", Seat: seat, Machine: "m", Revision: revision, Record: record}
		if retired > 0 {
			s.Retired = time.Unix(int64(retired), 7).UTC()
		}
		text, err := stampXML(s, qualified)
		got := parseStamp(text)
		if err != nil || got == nil || got.Site != s.Site || got.UUID != s.UUID {
			t.Fatalf("%s gave %+v, %v", text, got, err)
		}
		// No name has the characters that XML cannot carry.
		if all := seat + record; utf8.ValidString(all) && !strings.ContainsFunc(all, func(r rune) bool { return !unicode.IsGraphic(r) && !strings.ContainsRune("\t\r\n", r) }) && *got != s {
			t.Errorf("%+v came back as %+v", s, *got)
		}
		if other := parseStamp(record); other != nil && other.Site != "" && !strings.Contains(record, "site") {
			t.Errorf("%q passed for %+v", record, *other)
		}
	})
}

func FuzzRebase(f *testing.F) {
	be := binary.BigEndian
	header := make([]byte, shortestHeader)
	copy(header, qcowMagic)
	be.PutUint32(header[atVersion:], 3)
	be.PutUint32(header[atClusterBits:], 9)
	be.PutUint32(header[atHeaderLength:], shortestHeader)
	f.Add(slices.Concat(header, make([]byte, 512)), "")
	header = appendExtension(appendExtension(header, 7, []byte("kept")), baseFormatExtension, []byte("raw"))
	be.PutUint64(header[atBaseOffset:], uint64(len(header)+8))
	be.PutUint32(header[atBaseLength:], 4)
	f.Add(slices.Concat(header, make([]byte, 8), []byte("/old"), make([]byte, 512)), "/pool/base")
	f.Fuzz(func(t *testing.T, file []byte, base string) {
		got, err := rebase(bytes.NewReader(file), base, "qcow2")
		if err != nil {
			return
		}
		at, length := be.Uint64(got[atBaseOffset:]), uint64(be.Uint32(got[atBaseLength:]))
		if base == "" && at != 0 || base != "" && string(got[at:at+length]) != base || be.Uint64(got[atIncompatible:])&hasDataFile != 0 {
			t.Errorf("it names another file than %q", base)
		}
		if len(got) != 1<<be.Uint32(file[atClusterBits:]) || !bytes.Equal(got[atClusterBits:shortestHeader], file[atClusterBits:shortestHeader]) {
			t.Error("more than its base has changed")
		}
		if again, err := rebase(bytes.NewReader(got), base, "qcow2"); err != nil || !bytes.Equal(again, got) {
			t.Errorf("a second time it changed again: %v", err)
		}
	})
}

func FuzzPackets(f *testing.F) {
	data, reply := rpcPacket(socket.Stream, 2, socket.StatusContinue, "a"), rpcPacket(socket.Reply, 2, socket.StatusOK, "")
	f.Add(slices.Concat(data, reply, rpcPacket(socket.Stream, 2, socket.StatusOK, ""), data))
	f.Add([]byte("Welcome to kvm1\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		got, _ := io.ReadAll(newPackets(bytes.NewReader(sent)))
		if slow, _ := io.ReadAll(iotest.OneByteReader(newPackets(iotest.OneByteReader(bytes.NewReader(sent))))); !bytes.Equal(got, slow) || len(got) > len(sent) {
			t.Fatalf("read %q at once, and %q by the byte", got, slow)
		}
		ended := map[uint32]bool{}
		for be := binary.BigEndian; len(got) >= headerSize; {
			length, stream, serial := int(be.Uint32(got)), be.Uint32(got[16:]) == socket.Stream, be.Uint32(got[20:])
			if length < headerSize || length > maxPacket || stream && ended[serial] {
				t.Fatalf("the library would get %q", got[:headerSize])
			}
			ended[serial] = ended[serial] || stream && (length == headerSize || be.Uint32(got[24:]) != socket.StatusContinue)
			got = got[min(length, len(got)):]
		}
	})
}

func FuzzThumbnail(f *testing.F) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 600, 2))); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	f.Add([]byte("P6\n2 1\n255\n\n bcde"))
	f.Fuzz(func(t *testing.T, file []byte) {
		small, err := thumbnail(bytes.NewReader(file))
		if err != nil {
			return
		}
		var out bytes.Buffer
		if size := small.Rect.Size(); max(size.X, size.Y) > thumbnailSide || !small.Opaque() || png.Encode(&out, small) != nil {
			t.Fatalf("it is %v, or has holes", size)
		}
		if again, err := thumbnail(&out); err != nil || !bytes.Equal(again.Pix, small.Pix) {
			t.Errorf("a thumbnail is not its own: %v", err)
		}
	})
}

func FuzzTranscript(f *testing.F) {
	f.Add("REREADY\r\n\x1b]0;t\a\x1b[31mpanic\xff\u202e", "READY", uint8(3))
	f.Fuzz(func(t *testing.T, output, want string, step uint8) {
		tr := newTranscript(want)
		for part := range slices.Chunk([]byte(output), int(step)+1) {
			_, _ = tr.Write(part)
		}
		if found := isClosed(tr.found); want != "" && found != strings.Contains(output, want) {
			t.Errorf("found: %t", found)
		}
		if shown := tr.lastLine() + tr.takeReply(); !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("it would show %q", shown)
		}
	})
}

func FuzzCapabilities(f *testing.F) {
	f.Add(`<capabilities><host><cpu><arch>x86_64</arch></cpu></host><guest><os_type>hvm</os_type><arch name="x86_64"><machine>pc-q35-7.2</machine>` +
		`<machine canonical="pc-q35-7.2">q35</machine><machine>pc-i440fx-rhel9.4.0</machine><domain type="kvm"/></arch></guest></capabilities>`)
	f.Add(`<domainCapabilities><os><enum name="firmware"><value>efi</value></enum><loader/></os><devices><tpm/></devices>` +
		`<cpu><mode name="host-model"><vendor>AMD</vendor><model usable="yes">Nehalem</model></mode></cpu></domainCapabilities>`)
	f.Fuzz(func(t *testing.T, text string) {
		var host libvirtxml.Caps
		var qemu, xen inventory.Facts
		if host.Unmarshal(text) == nil {
			readCapabilities(&qemu, host)
			readXenCapabilities(&xen, host)
		}
		if xen.Networks || slices.ContainsFunc(qemu.ModernTypes, func(name string) bool { return !strings.HasPrefix(name, "pc-q35-") }) {
			t.Errorf("read as %+v and %+v", qemu, xen)
		}
		var domain domainCaps
		if domain.Unmarshal(text) != nil {
			return
		}
		lacks := domain.lacks(tpmSince)
		if slices.Contains(lacks, inventory.BootUEFI) && !slices.Contains(lacks, inventory.BootSecure) ||
			slices.ContainsFunc(domain.usableModels("kvm"), func(name string) bool { return !slices.Contains(cpuModels["kvm"], name) }) {
			t.Errorf("it lacks %v, and offers %v", lacks, domain.usableModels("kvm"))
		}
	})
}

func FuzzRehouse(f *testing.F) {
	live, err := domainXML(equipped(), "kvm", "/old")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(live)
	f.Fuzz(func(t *testing.T, live string) {
		text, err := rehouse(live, equipped(), "/new")
		var def libvirtxml.Domain
		if err != nil || def.Unmarshal(text) != nil {
			return
		}
		for _, disk := range def.Devices.Disks {
			if s := disk.Source; s != nil && (s.File == nil || !strings.HasPrefix(s.File.File, "/new/")) {
				t.Errorf("a disk is outside the new pool:\n%s", text)
			}
		}
		if stamp := parseStamp(def.Metadata.XML); stamp == nil || stamp.UUID != equipped().Stamp.UUID {
			t.Errorf("its stamp is %+v", stamp)
		}
	})
}

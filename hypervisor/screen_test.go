package hypervisor

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"

	"vclab/inventory"
)

func TestScreenIsOnlyOnASocketThatLibvirtNames(t *testing.T) {
	for bus, tablet := range map[string]string{"": `<input type="tablet" bus="virtio"`, "sata": `<input type="tablet" bus="usb"`} {
		m := Machine{Domain: "d", UUID: someUUID, CPUs: 1, Memory: inventory.GiB, Disk: Overlay{Volume: "d"}, Kernel: "k", Screen: true}
		m.DiskBus = bus
		text, err := domainXML(m, "kvm", "/pool")
		validate(t, "domain", text, err)
		live := strings.NewReplacer(`type="vnc"`, `type="vnc" socket="/old/vnc.sock"`, `type="socket"`, `type="socket" socket="/old/vnc.sock"`).Replace(text)
		moved, err := rehouse(live, m, "/other")
		validate(t, "domain", moved, err)
		for _, text := range []string{text, moved} {
			if !strings.Contains(text, `<listen type="socket">`) || !strings.Contains(text, tablet) || !strings.Contains(text, `"vga"`) || strings.Contains(text, "/old/") {
				t.Errorf("want a socket with no path, a display adapter and %s in\n%s", tablet, text)
			}
		}
	}
}

func TestHostWithoutALoginSaysWhyItHasNoScreen(t *testing.T) {
	for uri, why := range map[string]string{"qemu+tls://127.0.0.1/system": "set its ssh", "xen+ssh://127.0.0.1/system": "network port"} {
		h := New(Config{Name: "h1", URI: uri})
		_, err := h.Screen(t.Context(), someUUID)
		if reason, ok := errors.AsType[NoScreen](err); !ok || !strings.Contains(string(reason), why) {
			t.Errorf("%s: got %v, want %q", uri, err, why)
		}
		h.Close()
	}
}

func TestThumbnailsAreSmallInEitherFormat(t *testing.T) {
	// A newline as the first byte of a PPM's pixels must not be taken for part of its header.
	whole := image.NewRGBA(image.Rect(0, 0, 1025, 401))
	whole.Pix = bytes.Repeat([]byte("\n \xc8\xff"), 1025*401)
	shade := whole.At(0, 0)
	var asPNG bytes.Buffer
	if err := png.Encode(&asPNG, whole); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{asPNG.String(), "P6\n1025 401\n255\n" + strings.Repeat("\n \xc8", 1025*401)} {
		small, err := thumbnail(strings.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		if small.Rect.Max != image.Pt(342, 134) || small.At(0, 0) != shade || small.At(341, 133) != shade {
			t.Errorf("got %v, from %v to %v", small.Rect, small.At(0, 0), small.At(341, 133))
		}
	}
}

func TestHugeOrShortPicturesAreRefused(t *testing.T) {
	for file, want := range map[string]error{
		"P6\n8000 8000\n255\n": errScreenSize, "P6\n9000 1\n255\n": errScreenSize, "P6\n0 0\n255\n": errScreenSize, "P6\n2 2\n255\nabc": io.ErrUnexpectedEOF,
	} {
		if _, err := thumbnail(strings.NewReader(file)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", file, err, want)
		}
	}
}

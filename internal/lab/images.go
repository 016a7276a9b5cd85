package lab

import (
	"net/url"
	"regexp"
	"strings"
	"time"
)

const defaultReadyTimeout = 10 * time.Minute

var imageKeys = []string{"source", "sha256", "kernel", "kernel_sha256", "initrd", "initrd_sha256", "cmdline", "ready", "ready_timeout"}

// catalogue is the file's images.
type catalogue struct {
	names  []string
	byName map[string]*listedImage
}

type listedImage struct {
	Image
	// faults are those of the table. absent are its files that are not there,
	// which matters only once a lab needs them.
	faults, absent *faults
	used           bool
}

func readImages(v value, dir string) catalogue {
	c := catalogue{byName: map[string]*listedImage{}}
	for _, e := range namedTables(v, maxImages) {
		c.names = append(c.names, e.name())
		c.byName[e.name()] = readImage(e.apart(), dir)
	}
	return c
}

// use returns the image that v names, whose faults become v's.
func (c catalogue) use(v value) Image {
	name, ok := v.word()
	if !ok {
		return Image{}
	}
	img := c.byName[name]
	if img == nil {
		v.failf("no [images] table is named %s%s", quote(name), advice(name, c.names))
		return Image{}
	}
	img.used = true
	v.faults.adopt(img.faults)
	v.faults.adopt(img.absent)
	return img.Image
}

func (c catalogue) reportUnused(to *faults) {
	for _, name := range c.names {
		if img := c.byName[name]; !img.used {
			to.adopt(img.faults)
		}
	}
}

func readImage(v value, dir string) *listedImage {
	t := v.table(imageKeys...)
	img := &listedImage{faults: v.faults, absent: v.apart().faults}
	img.Image = Image{
		Name:   longName.ofKey(v),
		Disk:   img.readSource(t.get("source").required(`"images/debian.qcow2"`), t.get("sha256"), dir),
		Kernel: img.readSource(t.get("kernel"), t.get("kernel_sha256"), dir),
		Initrd: img.readSource(t.get("initrd"), t.get("initrd_sha256"), dir),
		Ready:  readReady(t.get("ready")),
	}
	img.Ready.Timeout = t.get("ready_timeout").timeout(defaultReadyTimeout)
	img.Cmdline, _ = t.get("cmdline").text()
	for _, pair := range [][2]string{{"initrd", "kernel"}, {"cmdline", "kernel"}, {"kernel_sha256", "kernel"}, {"initrd_sha256", "initrd"}} {
		if key, needs := t.get(pair[0]), t.get(pair[1]); key.present() && needs.missing() {
			key.failf("has no effect without %q", needs.name())
			break
		}
	}
	return img
}

// IsURL is whether the file has to be downloaded.
func (s Source) IsURL() bool { return strings.Contains(s.Location, "://") }

// readSource never quotes a URL, which may hold a password.
func (img *listedImage) readSource(v, sum value, dir string) Source {
	location, ok := v.text()
	if !ok {
		return Source{}
	}
	s := Source{Location: location, SHA256: readSHA256(sum), Place: v.fault("").place()}
	if !s.IsURL() {
		s.Location = resolve(dir, location)
		if err := statFile(s.Location); err != nil {
			v.faults = img.absent
			v.failf("%s: %v", s.Location, err)
		}
		return s
	}
	if u, err := url.Parse(location); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		v.fail("must be the path of a file, or a valid http or https URL")
	} else if sum.missing() {
		v.failf(`a URL needs its checksum; add %s = "…" from the publisher, or from sha256sum`, sum.name())
	}
	return s
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

func readSHA256(v value) string {
	s, ok := v.text()
	sum := strings.TrimPrefix(strings.ToLower(s), "sha256:")
	if ok && !sha256Pattern.MatchString(sum) {
		v.failf("must be 64 hexadecimal digits, as sha256sum prints; this has %d characters", len(sum))
	}
	return sum
}

func readReady(v value) Ready {
	items, ok := v.list(3)
	if !ok {
		return Ready{Console: "login:", Agent: true}
	}
	if len(items) == 0 {
		v.fail("must not be empty")
	}
	var r Ready
	for _, item := range items {
		s, ok := item.text()
		kind, text, _ := strings.Cut(s, ":")
		text = strings.TrimSpace(text)
		switch {
		case !ok:
		case strings.EqualFold(s, "agent"):
			r.Agent = true
		case strings.EqualFold(s, "lease"):
			r.Lease = true
		case !strings.EqualFold(kind, "console") || text == "":
			item.failf(`must be "console:TEXT", "agent" or "lease", not %s`, quote(s))
		case r.Console != "":
			item.fail("may wait for only one text on the console")
		default:
			r.Console = text
		}
	}
	return r
}

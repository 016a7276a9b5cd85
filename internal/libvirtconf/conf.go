// Package libvirtconf reads libvirt.conf, the settings that virsh and other clients share.
package libvirtconf

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Conf is the text of the file.
type Conf string

// Read returns the file of the user who runs this program.
func Read() Conf {
	dir := "/etc"
	if os.Geteuid() != 0 {
		dir, _ = os.UserConfigDir()
	}
	text, _ := os.ReadFile(filepath.Join(dir, "libvirt", "libvirt.conf")) // it is optional
	return Conf(text)
}

// confToken matches a comment, a name that is being set, or a string.
var confToken = regexp.MustCompile(`#.*|(\w+)\s*=|"([^"\n]*)"|'([^'\n]*)'`)

// Values returns the strings that a setting has, be it one or a list.
func (c Conf) Values(setting string) (values []string) {
	var current string
	for _, m := range confToken.FindAllStringSubmatch(string(c), -1) {
		switch {
		case m[1] != "":
			current = m[1]
		case m[0][0] != '#' && current == setting:
			values = append(values, m[2]+m[3])
		}
	}
	return values
}

// Expand returns what an alias stands for, and anything else as it is.
func (c Conf) Expand(uri string) string {
	for _, entry := range c.Values("uri_aliases") {
		if alias, target, ok := strings.Cut(entry, "="); ok && alias == uri {
			return target
		}
	}
	return uri
}

package libvirtconf

import "testing"

func TestOnlyAnAliasIsExpanded(t *testing.T) {
	conf := Conf(`#uri_aliases = ["old=qemu:///old"]
uri_aliases = [
  "hail=qemu+ssh://root@hail/system?keyfile=/a#b", # "sleet=qemu:///no"
  'snow=qemu:///session',
]
uri_default = "rain=qemu:///system"`)
	for name, want := range map[string]string{
		"hail": "qemu+ssh://root@hail/system?keyfile=/a#b", "snow": "qemu:///session",
		"old": "old", "sleet": "sleet", "rain": "rain", "qemu:///system": "qemu:///system",
	} {
		if got := conf.Expand(name); got != want {
			t.Errorf("%s stands for %q, want %q", name, got, want)
		}
	}
}

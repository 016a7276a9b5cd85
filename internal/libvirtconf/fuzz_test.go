package libvirtconf

import (
	"slices"
	"strings"
	"testing"
)

func FuzzValues(f *testing.F) {
	f.Add("# uri_aliases = [\"no=x\"]\nother = 'a # b'\nlist = [\n\"x\", \"\"]", "lab=qemu:///system?a=#b")
	f.Fuzz(func(t *testing.T, before, value string) {
		if strings.ContainsAny(value, "\"\n") {
			return
		}
		// Whatever comes before a setting, damaged or not, cannot hide it.
		want := append(Conf(before+"\n").Values("uri_aliases"), value)
		if got := Conf(before + "\nuri_aliases = [\"" + value + "\"] # 'no'\nnext = \"no\"").Values("uri_aliases"); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestListingGivesTheTopFirst(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/b/c/d", "z/y/x/w"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "essay"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for place, want := range map[string][]int{dir: {0, 0, 0, 1, 1, 2, 2}, dir + "/essay": {0}, dir + "/a/b/c/d": nil} {
		text, err := exec.CommandContext(t.Context(), shell, "-c", compact(homeScript+listScript), "sh", place, "", "3").Output()
		_, entries, garbled := parseListing(string(text))
		var depths []int
		for _, e := range entries {
			depths = append(depths, strings.Count(e.path, "/"))
		}
		if err != nil || garbled != nil || !slices.Equal(depths, want) {
			t.Errorf("%s gave %q, %v and %v", place, text, err, garbled)
		}
	}
}

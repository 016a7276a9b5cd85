package control_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTestThatTheFaultsPageNamesExists(t *testing.T) {
	root := os.DirFS("../..")
	var source strings.Builder
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = fs.ReadFile(root, path)
			source.Write(text)
		}
		return err
	})
	page, unread := fs.ReadFile(root, "docs/fault-tests.md")
	names := regexp.MustCompile("`((?:Test|Fuzz)\\w+)`").FindAllSubmatch(page, -1)
	if err != nil || unread != nil || len(names) == 0 {
		t.Fatalf("found %d names: %v, %v", len(names), err, unread)
	}
	for _, name := range names {
		if !strings.Contains(source.String(), "\nfunc "+string(name[1])+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pages returns the manual's text, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	all := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		must(t, err)
		all[path] = string(text)
	}
	return all
}

var (
	pageLink  = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
	// shown finds a command in backquotes or on a line of an example, up to where a shell would end it.
	shown = regexp.MustCompile("(?m)(?:`|^\\$ |^ *|^sudo \\./)vclab ([a-z][^`#|&>\n]*)")
	block = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
)

func TestDocsLinkToWhatIsThere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		if name, inDocs := strings.CutPrefix(path, "../../docs/"); inDocs && !strings.Contains(all["../../README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range pageLink.FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			anchors := []string{""}
			for _, h := range heading.FindAllStringSubmatch(all[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			if _, err := os.Stat(target); err != nil || !slices.Contains(anchors, link[2]) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

func TestDocsShowOnlyVerbsAndFlagsThatExist(t *testing.T) {
	root, checked := rootCommand(&app{}), 0
	root.InitDefaultCompletionCmd()
	for path, text := range pages(t) {
		for _, command := range shown.FindAllStringSubmatch(strings.Join(block.FindAllString(text, -1), "\n"), -1) {
			own, _, _ := strings.Cut(command[1], " -- ")
			verb, rest, err := root.Find(strings.Fields(own))
			if err != nil {
				t.Errorf("%s: vclab %s: %v", path, own, err)
				continue
			}
			verb.InitDefaultHelpFlag()
			for _, word := range rest {
				name, isFlag := strings.CutPrefix(strings.Trim(word, "[]{}"), "--")
				if name, _, _ = strings.Cut(name, "="); isFlag && name != "" && verb.Flag(name) == nil {
					t.Errorf("%s: %s has no --%s", path, verb.CommandPath(), name)
				}
			}
			checked++
		}
	}
	if checked < len(verbs()) {
		t.Errorf("only %d commands were found", checked)
	}
}

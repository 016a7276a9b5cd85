package lab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// LoadCourse reads the labs of a second file as if they were added to the lab.toml
// at sitePath, whose hosts, images and time zone they may use. The file may be a
// whole lab.toml, but only its images, labs and timezone count. Any fault is an error.
func LoadCourse(path, sitePath string, strategies []string) ([]Lab, error) {
	site, err := parseFile(sitePath)
	if err != nil {
		return nil, err
	}
	l := loader{dir: folderOf(sitePath), strategies: strategies}
	l.read(site.table(topKeys...))
	if err := site.faults.err(); err != nil {
		return nil, err
	}
	root, err := parseFile(path)
	if err != nil {
		return nil, err
	}
	top := root.table(topKeys...)
	l.dir, l.site.Timezone = folderOf(path), cmp.Or(readTimezone(top.get("timezone")), l.site.Timezone)
	own := readImages(top.get("images"), l.dir)
	maps.Copy(l.images.byName, own.byName)
	l.images.names = slices.Sorted(maps.Keys(l.images.byName))

	// Affinity may name the labs of either file.
	siteLabs := l.labs.fields
	entries := namedTables(top.get("labs"), maxLabs)
	if len(entries) > 0 {
		l.labs = top.get("labs").anyTable()
		l.labs.fields = maps.Clone(l.labs.fields)
		maps.Copy(l.labs.fields, siteLabs)
	}
	var labs []Lab
	seats := 0
	for _, v := range entries {
		lab := l.readLab(v)
		if labs, seats = append(labs, lab), seats+len(lab.Seats); seats > maxSiteSeats {
			top.get("labs").failf("more than the limit of %d seats in all", maxSiteSeats)
			break
		}
	}
	own.reportUnused(root.faults)
	if err := root.faults.err(); err != nil {
		return nil, err
	}
	if len(labs) == 0 {
		return nil, errors.New(path + ": no labs; add a table such as [labs.net101]")
	}
	return labs, nil
}

func parseFile(path string) (value, error) {
	path = filepath.Clean(path)
	text, err := readText(path, maxFileSize)
	if err != nil {
		return value{}, fmt.Errorf("%s: %w", path, err)
	}
	return parse(path, text)
}

package lab

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const defaultStateDir = "vclab-state"

var (
	siteSettings = []string{"site", "timezone", "state_dir", "apply_every"}
	topKeys      = slices.Concat(siteSettings, []string{"uplink", "rebalance", "sharing", "serve", "hosts", "images", "labs"})
)

// loader holds what the labs of one file share.
type loader struct {
	dir        string // absolute
	strategies []string
	site       Site
	images     catalogue
	labs       table
}

// Load reads the lab.toml at path. Strategies are the names that a lab's
// placement may have.
//
// The error is for faults of the file as a whole. A fault in a lab, or in an
// image that it uses, only puts that lab in Spec.Invalid. Either error has one
// line for each fault.
func Load(path string, strategies []string) (Spec, error) {
	root, err := parseFile(path)
	if err != nil {
		return Spec{}, err
	}
	l := loader{dir: folderOf(path), strategies: strategies}
	spec := l.read(root.table(topKeys...))
	if err := root.faults.err(); err != nil {
		return Spec{}, err
	}
	return spec, nil
}

func (l *loader) read(top table) Spec {
	l.site = readSite(top, l.dir)
	l.images = readImages(top.get("images"), l.dir)
	spec := Spec{Site: l.site}
	seats := 0
	if labs := top.get("labs"); labs.isTable() {
		l.labs = labs.anyTable()
	}
	for _, v := range namedTables(top.get("labs"), maxLabs) {
		v = v.apart()
		lab := l.readLab(v)
		if err := v.faults.err(); err != nil {
			spec.Invalid = append(spec.Invalid, Invalid{Lab: lab.Name, Err: err})
		} else {
			spec.Labs = append(spec.Labs, lab)
		}
		if seats += len(lab.Seats); seats > maxSiteSeats {
			top.get("labs").failf("more than the limit of %d seats in all", maxSiteSeats)
			return Spec{}
		}
	}
	l.images.reportUnused(top.faults)
	return spec
}

// namedTables reads the [KIND.NAME] tables. Anything else there means that the
// name was left out of a header, so it is reported once, and none are returned.
func namedTables(v value, most int) []value {
	entries := v.entries(most)
	for _, e := range entries {
		if !e.isTable() {
			e.mistyped(fmt.Sprintf("a table under a header such as [%s.NAME]", v.key))
			return nil
		}
	}
	return entries
}

var stateDirLine = regexp.MustCompile(`(?im)^[ \t]*["']?state[_-]?dir["']?[ \t]*=(.*)$`)

// StateDir returns the absolute path of the state folder of the lab.toml at
// path. It does its best with a broken or missing file, so that vclab can go on
// with the last spec that it accepted.
func StateDir(path string) string {
	dir := folderOf(path)
	text, _ := readText(path, maxFileSize)
	root, err := parse(path, text)
	if err == nil && root.anyTable().get("state_dir").present() {
		return readStateDir(root.anyTable(), dir)
	}
	// Only what comes before the first table can be the setting.
	head, _, _ := strings.Cut("\n"+text, "\n[")
	if m := stateDirLine.FindStringSubmatch(head); m != nil {
		if root, err := parse(path, "state_dir ="+m[1]); err == nil {
			return readStateDir(root.anyTable(), dir)
		}
		// The fault is on this very line, and most likely in its quotes.
		written, _, _ := strings.Cut(m[1], "#")
		if written = strings.Trim(written, " \t\"'“”‘’"); written != "" {
			return resolve(dir, written)
		}
	}
	return resolve(dir, defaultStateDir)
}

func folderOf(path string) string {
	// This fails only if the working folder is gone, and the file with it.
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return filepath.Dir(path)
}

package lab

import (
	"regexp"
)

// naming is a rule for names. They end up in LAB/SEAT/MACHINE arguments, in the
// names of domains and volumes, and in host names.
type naming struct {
	pattern *regexp.Regexp
	rule    string
}

var (
	shortName = naming{
		regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`),
		"use at most 32 letters, digits, - and _, beginning with a letter or digit",
	}
	longName = naming{
		regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`),
		"use at most 64 letters, digits, dots, - and _, beginning with a letter or digit",
	}
	bridgeName = naming{
		regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,14}$`),
		"a bridge has at most 15 letters, digits, dots, - and _",
	}
	userName = naming{
		regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`),
		"use at most 32 lower-case letters, digits, - and _, beginning with a letter",
	}
)

func (n naming) check(v value, name string) bool {
	ok := n.pattern.MatchString(name)
	if !ok {
		v.failf("%s is not a valid name; %s", quote(name), n.rule)
	}
	return ok
}

// ofKey returns the name that the admin gave a table.
func (n naming) ofKey(v value) string {
	if !n.check(v, v.name()) {
		return printable(v.name())
	}
	return v.name()
}

// read returns the name that v holds, or "".
func (n naming) read(v value) string {
	if name, ok := v.text(); ok && n.check(v, name) {
		return name
	}
	return ""
}

// readLabels reads a host's labels, or those that a lab requires.
func readLabels(v value) map[string]string {
	entries := v.entries(maxLabels)
	if len(entries) == 0 {
		return nil
	}
	labels := make(map[string]string, len(entries))
	for _, e := range entries {
		labels[longName.ofKey(e)], _ = e.word()
	}
	return labels
}

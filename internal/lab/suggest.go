package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// synonyms are other tools' words for our keys.
var synonyms = map[string][]string{
	"ram": {"memory"}, "mem": {"memory"},
	"cores": {"cpus"}, "vcpu": {"cpus"},
	"url": {"uri", "source"}, "path": {"source"}, "file": {"source"},
	"checksum": {"sha256"}, "students": {"seats"}, "count": {"seats"},
	"vms": {"machines"}, "username": {"user"}, "cloud_init": {"user_data"},
	"disk_size": {"disk"}, "storage": {"disk", "pool"}, "cidr": {"subnet"},
}

func meantKey(name string, keys []string) (string, bool) {
	for _, key := range synonyms[strings.ToLower(name)] {
		if slices.Contains(keys, key) {
			return key, true
		}
	}
	return nearest(name, keys)
}

// nearest returns the word that s is most likely a slip for.
func nearest(s string, words []string) (string, bool) {
	// Many faults among many names must not take quadratic time.
	if len(s) > 64 || len(words) > 100 {
		return "", false
	}
	s = strings.ToLower(s)
	best, least := "", min(1+len(s)/4, 3)+1
	for _, w := range words {
		if d := levenshtein.ComputeDistance(s, strings.ToLower(w)); d < least {
			best, least = w, d
		}
	}
	return best, best != ""
}

// advice ends a message about s, which should have been one of words.
func advice(s string, words []string) string {
	if w, ok := nearest(s, words); ok {
		return fmt.Sprintf("; did you mean %q?", w)
	}
	if len(words) == 0 || len(words) > 50 {
		return ""
	}
	return "; choose from " + strings.Join(words, ", ")
}

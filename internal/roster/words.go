package roster

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// phrase is text reduced to lower-case words without accents, one space apart.
type phrase string

func phraseOf(text string) phrase {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return ' '
	}, norm.NFD.String(text[:min(len(text), 200)]))
	return phrase(strings.Join(strings.Fields(text), " "))
}

// The lists below are phrases between bars. Unlike maps or regular expressions
// they cost nothing when the program starts.

// rank is the place of p in the list, ignoring spaces, or -1.
func (p phrase) rank(list string) int {
	if p == "" {
		return -1
	}
	return strings.Index(list, "|"+strings.ReplaceAll(string(p), " ", "")+"|")
}

func (p phrase) is(list string) bool { return p.rank(list) >= 0 }

// has is whether a word of p, or two or three together, are in the list.
func (p phrase) has(list string) bool {
	words := strings.Fields(string(p))
	for i := range words {
		if startsWith(words[i:], list) {
			return true
		}
	}
	return false
}

func (p phrase) begins(list string) bool { return startsWith(strings.Fields(string(p)), list) }

func startsWith(words []string, list string) bool {
	run := "|"
	for _, w := range words[:min(len(words), 3)] {
		if run += w; !strings.Contains(list, run) {
			return false
		}
		if strings.Contains(list, run+"|") {
			return true
		}
	}
	return false
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

func only(s, chars string) bool { return s != "" && strings.Trim(s, chars) == "" }

// fold gives text the one spelling in which it is compared.
func fold(s string) string { return norm.NFC.String(strings.ToLower(strings.TrimSpace(s))) }

// clip keeps a cell short enough for a message.
func clip(s string) string {
	if len(s) <= 60 {
		return s
	}
	return strings.ToValidUTF8(s[:60], "") + "…"
}

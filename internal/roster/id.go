package roster

import (
	"strings"
	"unicode"
)

const digits = "0123456789"

// ID returns the id that a login, number or address stands for.
func ID(written string) string {
	id, _, _ := strings.Cut(identity(written), "@")
	return id
}

// identity is like ID, but keeps an address whole. It is empty for a placeholder.
func identity(cell string) string {
	s := fold(cell)
	if _, inner, ok := strings.Cut(s, "<"); ok && strings.Count(s, "@") == 1 {
		s = strings.TrimRight(inner, ">;,")
	}
	s = strings.TrimPrefix(strings.TrimPrefix(s, "mailto:"), "#")
	if only(s, "-–—?.#") || s == "n/a" || s == "null" || s == "none" || s == "nan" || s == "tbd" || s == "tba" || s == "unknown" {
		return ""
	}
	return s
}

func isAddress(cell string) bool {
	if !strings.Contains(cell, "@") {
		return false
	}
	local, domain, _ := strings.Cut(identity(cell), "@")
	return isToken(local) && isToken(domain) && strings.Contains(domain, ".") && !strings.HasSuffix(domain, ".")
}

// isToken is whether s is spelt as logins and student numbers are.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune("._-+'", r)
	})
}

// isMangled is whether a spreadsheet took s for a quantity: 9.00e+05, 900001.0, 900,001.
func isMangled(s string) bool {
	mantissa, exponent, scientific := strings.Cut(s, "e")
	switch {
	case !only(mantissa, digits+".,") || !hasDigit(mantissa):
		return false
	case scientific:
		return only(exponent, digits+"+") && strings.ContainsAny(s, ".,+")
	}
	return !only(s, digits)
}

// shape is an id's pattern of letters and digits, by which others like it are known.
func shape(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '9'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, s)
}

func countAddresses(rows []row) int {
	n := 0
	for _, r := range rows[:min(len(rows), headerDepth)] {
		for _, c := range r.cells {
			if isAddress(c) {
				n++
			}
		}
	}
	return n
}

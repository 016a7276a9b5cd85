package lab

import (
	"fmt"
	"strings"
)

// mention is a table header or a "key =" in the text.
type mention struct {
	line   int
	header bool
}

// scan lists the text's headers and keys in order. The TOML library gives the
// same list, but without lines. It also takes quadratic time over deep or long
// keys, so scan runs first and refuses those. All other faults are the library's
// to find.
func scan(file, text string) ([]mention, error) {
	var (
		mentions []mention
		line     = 1
		depth    int // open brackets and braces
		start    int // where the current key or value began
		dots     int // since start
		inValue  bool
	)
	for i := 0; i < len(text); i++ {
		keyBytes := 0
		switch text[i] {
		case '#':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
		case '"', '\'':
			n := stringLength(text[i:])
			line += strings.Count(text[i:i+n], "\n")
			i += n - 1
		case '\n':
			line++
			inValue = inValue && depth > 0
			start, dots = i, 0
		case '=':
			mentions = append(mentions, mention{line: line})
			keyBytes, inValue = i-start, true
			start, dots = i, 0
		case '[', '{':
			if depth == 0 && !inValue {
				mentions = append(mentions, mention{line: line, header: true})
			}
			depth++
			start, dots = i, 0
		case ']', '}':
			depth = max(depth-1, 0)
			if !inValue {
				keyBytes = i - start
			}
		case ',':
			start, dots = i, 0
		case '.':
			dots++
		}
		if depth+dots > maxNesting {
			return nil, &fault{file: file, line: line, cause: fmt.Sprintf("nested more than %d deep", maxNesting)}
		}
		if keyBytes > maxKeyBytes {
			return nil, &fault{file: file, line: line, cause: fmt.Sprintf("a key is longer than %d bytes", maxKeyBytes)}
		}
	}
	return mentions, nil
}

// stringLength measures the TOML string that s begins with.
func stringLength(s string) int {
	quote := s[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s, triple) {
		quote = triple
	}
	for i := len(quote); i < len(s); i++ {
		switch {
		case s[i] == '\\' && s[0] == '"':
			i++
		case s[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(s[i:], quote):
			end := i + len(quote)
			// A multi-line string may end in quotes of its own.
			for len(quote) == 3 && end < len(s) && s[end] == s[0] {
				end++
			}
			return end
		}
	}
	return len(s)
}

package lab

import (
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
)

// outline gives the line of a key, and of the keys below it.
type outline struct {
	line int
	// stated is false for a table that exists only because of a key below it.
	stated bool
	below  map[string]*outline
}

// parse returns the top-level table of a TOML text.
func parse(file, text string) (value, error) {
	mentions, err := scan(file, text)
	if err != nil {
		return value{}, err
	}
	var tree map[string]any
	meta, err := toml.Decode(text, &tree)
	if err != nil {
		return value{}, syntaxFault(file, text, err)
	}
	keys := meta.Keys()
	if len(keys) != len(mentions) {
		return value{}, &fault{file: file, cause: "not valid TOML"}
	}
	root := &outline{}
	for i, key := range keys {
		m := mentions[i]
		o := root.add(key, m.line)
		// The library lets this pass, and drops one of the two.
		if !m.header && !o.stated && len(o.below) > 0 {
			cause := fmt.Sprintf("already a table, on line %d", o.line)
			return value{}, &fault{file: file, line: m.line, key: key.String(), cause: cause}
		}
		o.line, o.stated = m.line, true
	}
	return value{raw: tree, at: root, faults: &faults{file: file}}, nil
}

func (o *outline) add(key toml.Key, line int) *outline {
	for _, name := range key {
		if o.below[name] == nil {
			if o.below == nil {
				o.below = map[string]*outline{}
			}
			o.below[name] = &outline{line: line}
		}
		o = o.below[name]
	}
	return o
}

func syntaxFault(file, text string, err error) error {
	e, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return &fault{file: file, cause: err.Error()}
	}
	// The library's own line is one too many when a line ends too soon.
	offset := min(max(e.Position.Start, 0), len(text))
	number := 1 + strings.Count(text[:offset], "\n")
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:offset], '\n')+1:], "\n")

	cause := clip(strings.TrimSuffix(e.Message, "."), 200)
	if cause != "" && !strings.HasPrefix(cause, "TOML") {
		cause = strings.ToLower(cause[:1]) + cause[1:]
	}
	if hint := syntaxHint(e.Message, line); hint != "" {
		cause += "; " + hint
	}
	return &fault{file: file, line: number, key: clip(e.LastKey, 200), cause: cause}
}

// syntaxHint names the usual slips.
func syntaxHint(message, line string) string {
	_, written, assigns := strings.Cut(line, "=")
	written, _, _ = strings.Cut(written, "#")
	written = strings.TrimSpace(written)
	switch {
	case strings.Contains(message, "UTF-8"):
		return "save the file as UTF-8"
	case strings.Contains(line, "\r"):
		return "save the file with LF or CRLF line ends"
	case strings.Contains(line, "\u00a0"):
		return "replace the no-break space with an ordinary one"
	case strings.Contains(message, ".networks' was already created"):
		return "a lab's networks cannot be both a list and a table: move the list into its machines"
	case strings.Contains(message, "already"):
		return ""
	case strings.ContainsAny(line, "“”‘’"):
		return `use straight quotes (")`
	case strings.Contains(message, "escape"):
		return `put text that has a \ in single quotes`
	case assigns && written != "" && len(written) < 40 && !strings.ContainsAny(written, `"'[{@?`):
		return fmt.Sprintf("text needs quotes, as in %q", written)
	}
	return ""
}

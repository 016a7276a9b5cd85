package lab

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/BurntSushi/toml"
)

// value is what one key holds. Its readers record a fault and return zero if
// it is wrong, and return zero silently if it is absent, so that a caller can
// read on and every fault is reported once.
type value struct {
	raw    any // as the TOML library decodes it; nil if absent
	key    toml.Key
	at     *outline // if absent, the enclosing table's
	faults *faults
	// excused is set if the key is absent, but a fault that was already reported
	// may be the reason.
	excused bool
}

func (v value) present() bool { return v.raw != nil }

// missing is whether the key was certainly left out, and not misspelt.
func (v value) missing() bool { return v.raw == nil && !v.excused }

func (v value) name() string { return v.key[len(v.key)-1] }

// or returns v, or its default if v is absent.
func (v value) or(fallback value) value {
	if v.present() || v.excused || fallback.missing() {
		return v
	}
	return fallback
}

// apart returns v with a list of faults of its own.
func (v value) apart() value {
	v.faults = &faults{file: v.faults.file}
	return v
}

func (v value) fault(cause string) *fault {
	return &fault{file: v.faults.file, line: v.at.line, key: v.key.String(), cause: cause}
}

func (v value) fail(cause string) { v.faults.found = append(v.faults.found, v.fault(cause)) }

func (v value) failf(format string, args ...any) { v.fail(fmt.Sprintf(format, args...)) }

// required reports the key if it is missing. The example is a value for it.
func (v value) required(example string) value {
	if v.missing() {
		v.failf("missing; add a line such as %s = %s", v.name(), example)
	}
	return v
}

// mistyped reports a value that is present but not of the wanted kind.
func (v value) mistyped(want string) {
	var got string
	switch raw := v.raw.(type) {
	case nil:
		return
	case string:
		got = "text in quotes"
	case int64, float64:
		got = fmt.Sprint("the number ", raw)
	case bool:
		got = fmt.Sprint(raw)
	case time.Time:
		got = "a date or time"
	case []any:
		got = "a list"
	case map[string]any:
		got = "a table"
	default:
		got = "a list of tables (use single brackets)"
	}
	v.failf("must be %s, not %s", want, got)
}

func as[T string | int64 | bool](v value, want string) (T, bool) {
	x, ok := v.raw.(T)
	if !ok {
		v.mistyped(want)
	}
	return x, ok
}

// text reads one line of text, trimmed and not empty.
func (v value) text() (string, bool) {
	s, ok := as[string](v, "text in quotes")
	s = strings.TrimSpace(s)
	switch {
	case !ok:
	case s == "":
		v.fail("must not be empty")
	case len(s) > maxText:
		v.failf("longer than the limit of %d bytes", maxText)
	case strings.ContainsFunc(s, unicode.IsControl):
		v.fail("must be one line, without control characters")
	default:
		return s, true
	}
	return "", false
}

// word reads text, or a number or truth value that stands for its own spelling.
func (v value) word() (string, bool) {
	switch v.raw.(type) {
	case int64, bool:
		return fmt.Sprint(v.raw), true
	}
	return v.text()
}

func (v value) boolean() bool {
	b, _ := as[bool](v, "true or false")
	return b
}

// integer returns 0 if the number is absent or wrong.
func (v value) integer(least, most int64) int64 {
	n, ok := as[int64](v, "a whole number")
	if ok && (n < least || n > most) {
		v.failf("must be from %d to %d, not %d", least, most, n)
		return 0
	}
	return n
}

func (v value) number() (float64, bool) {
	switch n := v.raw.(type) {
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	v.mistyped("a number")
	return 0, false
}

// choice reads one of the given words, in any case.
func (v value) choice(fallback string, words []string) string {
	s, ok := v.text()
	if !ok {
		return fallback
	}
	for _, w := range words {
		if strings.EqualFold(s, w) {
			return w
		}
	}
	v.failf("unknown value %s%s", quote(s), advice(s, words))
	return fallback
}

func (v value) isText() bool {
	_, ok := v.raw.(string)
	return ok
}

func (v value) isList() bool {
	_, ok := v.raw.([]any)
	return ok
}

// list reads a list. Text by itself is a list of one.
func (v value) list(most int) ([]value, bool) {
	if v.isText() {
		return []value{v}, true
	}
	raws, ok := v.raw.([]any)
	if !ok {
		v.mistyped("a list in [brackets]")
		return nil, false
	}
	if len(raws) > most {
		v.failf("has %d entries; the limit is %d", len(raws), most)
		return nil, false
	}
	items := make([]value, len(raws))
	for i, raw := range raws {
		items[i] = v
		items[i].raw = raw
	}
	return items, true
}

package tabular

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Numbers reads numbers, and notes how the file writes fractions. A comma is
// read as a decimal mark, and Check says afterwards whether that was certain.
type Numbers struct {
	// The first number with a point, with a comma that must be a decimal mark,
	// and with a comma that could as well set off thousands.
	point, comma, doubtful sighting
}

type sighting struct {
	line int
	text string
}

func (s *sighting) note(line int, text string) {
	if s.line == 0 {
		*s = sighting{line, text}
	}
}

// Parse returns the number in a cell, and whether it is one.
func (m *Numbers) Parse(text string, line int) (float64, bool) {
	// ParseFloat would also take NaN, Inf and hexadecimal.
	if strings.Trim(text, "0123456789.,eE+-") != "" || strings.ContainsAny(text, "xX_") {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	whole, fraction, comma := strings.Cut(text, ",")
	switch {
	case comma && len(fraction) == 3 && len(whole) <= 3 && whole != "" && whole[0] != '0':
		m.doubtful.note(line, text)
	case comma:
		m.comma.note(line, text)
	case strings.Contains(text, "."):
		m.point.note(line, text)
	}
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// Check returns an *Error if any number so far could be read in two ways.
func (m *Numbers) Check() error {
	switch {
	case m.doubtful.line > 0 && m.comma.line == 0:
		return &Error{m.doubtful.line, fmt.Sprintf("%s could be %s or %s; write one of those", Quote(m.doubtful.text),
			strings.Replace(m.doubtful.text, ",", "", 1), strings.Replace(m.doubtful.text, ",", ".", 1))}
	case m.comma.line > 0 && m.point.line > 0:
		return &Error{m.point.line, fmt.Sprintf("%s has a point, but %s on line %d has a decimal comma; use one mark, and none for thousands",
			Quote(m.point.text), Quote(m.comma.text), m.comma.line)}
	}
	return nil
}

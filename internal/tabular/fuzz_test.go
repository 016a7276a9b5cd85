package tabular

import (
	"encoding/csv"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzRowsSurviveBeingSavedAgain(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfa,\"b\"\"\r\nc\", 5\" disk\r\n\r\nlast,"), uint8(0))
	f.Add([]byte("\xff\xfea\x00\t\x00\t\x00b\x00"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		text, ok := Decode(data)
		if !ok {
			return
		}
		separator := rune(Separators[int(choice)%len(Separators)])
		read := func(text string) (rows [][]string) {
			line := 0
			for r, err := range Rows(text, separator) {
				if err == nil && r.Line <= line {
					t.Errorf("line %d follows line %d", r.Line, line)
				}
				// A row of one empty cell is written as a blank line.
				if line = r.Line; err == nil && !slices.Equal(r.Cells, []string{""}) {
					rows = append(rows, r.Cells)
				}
			}
			return rows
		}
		var saved strings.Builder
		rows, out := read(text), csv.NewWriter(&saved)
		if out.Comma = separator; out.WriteAll(rows) != nil || strings.Contains(text, "\r") {
			t.Fatalf("it was decoded as %q", text)
		}
		if again := read(saved.String()); !slices.EqualFunc(rows, again, slices.Equal) {
			t.Errorf("%q came back as %q", rows, again)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xfe\xff\x00a\xd8\x00"))
	f.Add([]byte("caf\xe9\r\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, ok := Decode(data); ok && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("got %q", text)
		}
	})
}

func FuzzNumbers(f *testing.F) {
	for _, s := range []string{"1,5", "1,500", "1e3", "NaN", "0x10", "-1,500"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m Numbers
		n, ok := m.Parse(text, 1)
		if !ok || math.IsInf(n, 0) {
			return
		}
		if again, ok := m.Parse(strconv.FormatFloat(n, 'g', -1, 64), 2); !ok || again != n || strings.Trim(text, "0123456789.,eE+-") != "" {
			t.Errorf("%q gave %v, and that %v", text, n, again)
		}
	})
}

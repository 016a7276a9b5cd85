// Package vbp reads vector packing instances in the .vbp format: the number of
// dimensions, the capacity in each, the number of kinds of item, and then each
// kind's sizes and count. All are whole numbers, parted by any white space.
package vbp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode"
)

// The limits of what Read accepts. Within them no sum of sizes overflows an int64.
const (
	MaxBytes      = 16 << 20
	MaxDimensions = 1000
	MaxItems      = 100_000
	// MaxCells limits items times dimensions.
	MaxCells = 2_000_000
	MaxValue = 10_000_000_000_000
)

// Instance is items to pack into as few like bins as possible.
type Instance struct {
	// Capacity is positive in each dimension.
	Capacity []int64
	Kinds    []Kind
}

// Kind is a number of identical items, perhaps none. One of them fits an empty bin.
type Kind struct {
	Size  []int64
	Count int
}

// Read parses an instance. It stops at the first fault, and its error names the line.
func Read(r io.Reader) (Instance, error) {
	s := &scanner{in: bufio.NewReader(r), line: 1, wordLine: 1}
	in, err := s.instance()
	if err != nil {
		return Instance{}, fmt.Errorf("line %d: %w", s.wordLine, err)
	}
	return in, nil
}

type scanner struct {
	in             *bufio.Reader
	bytes          int
	line, wordLine int
	previous       rune
	word           []byte
}

func (s *scanner) instance() (Instance, error) {
	var in Instance
	dims, err := s.number(1, MaxDimensions)
	if err != nil {
		return in, fmt.Errorf("number of dimensions: %w", err)
	}
	in.Capacity = make([]int64, dims)
	for d := range in.Capacity {
		if in.Capacity[d], err = s.number(1, MaxValue); err != nil {
			return in, fmt.Errorf("capacity %d: %w", d+1, err)
		}
	}
	most := min(MaxItems, MaxCells/dims)
	kinds, err := s.number(0, most)
	if err != nil {
		return in, fmt.Errorf("number of item types: %w", err)
	}
	var items int64
	for k := range kinds {
		kind, err := s.kind(in.Capacity)
		if err != nil {
			return in, fmt.Errorf("item type %d of %d: %w", k+1, kinds, err)
		}
		if items += int64(kind.Count); items > most {
			return in, fmt.Errorf("more than %d items, the limit in %d dimensions", most, dims)
		}
		in.Kinds = append(in.Kinds, kind)
	}
	if err = s.next(); err == nil && len(s.word) > 0 {
		err = fmt.Errorf("unexpected %q after the last of %d item types", s.word, kinds)
	}
	return in, err
}

func (s *scanner) kind(capacity []int64) (Kind, error) {
	size := make([]int64, len(capacity))
	for d, room := range capacity {
		v, err := s.number(0, MaxValue)
		if err != nil {
			return Kind{}, fmt.Errorf("size %d: %w", d+1, err)
		}
		if v > room {
			return Kind{}, fmt.Errorf("size %d: %d is larger than the bin's %d", d+1, v, room)
		}
		size[d] = v
	}
	count, err := s.number(0, MaxItems)
	if err != nil {
		return Kind{}, fmt.Errorf("count: %w", err)
	}
	return Kind{Size: size, Count: int(count)}, nil
}

func (s *scanner) number(least, most int64) (int64, error) {
	if err := s.next(); err != nil {
		return 0, err
	}
	if len(s.word) == 0 {
		return 0, errors.New("the file ends too soon")
	}
	v, err := strconv.ParseInt(string(s.word), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%q is not a whole number", s.word)
	}
	if err != nil || v < least || v > most {
		return 0, fmt.Errorf("%s is not between %d and %d", s.word, least, most)
	}
	return v, nil
}

// next reads a word, which is empty at the end of the file.
func (s *scanner) next() error {
	const longestWord, byteOrderMark = 32, '\uFEFF'
	s.word = s.word[:0]
	for {
		c, size, err := s.in.ReadRune()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if s.bytes += size; s.bytes > MaxBytes {
			return fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
		}
		if c == '\r' || c == '\n' && s.previous != '\r' {
			s.line++
		}
		s.previous = c
		switch {
		case c == byteOrderMark && s.bytes == size:
		case unicode.IsSpace(c):
			if len(s.word) > 0 {
				return nil
			}
		case len(s.word) >= longestWord:
			return fmt.Errorf("%q... is too long for a number", s.word)
		default:
			s.word, s.wordLine = append(s.word, string(c)...), s.line
		}
	}
}

package vbp

import (
	"reflect"
	"strings"
	"testing"
)

func TestAnyWhiteSpaceIsRead(t *testing.T) {
	want := Instance{Capacity: []int64{10, 8}, Kinds: []Kind{{[]int64{3, 0}, 2}, {[]int64{10, 8}, 1}}}
	for _, text := range []string{
		"2\n10 8\n2\n3 0 2\n10 8 1\n",
		"\uFEFF2\r\n10\t8\r\n\r\n2\r\n3 0 2\r\n10 8 1",
		" 2 10 8 2 3 0 2 10\u00a08 1 ",
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

var faults = []struct{ text, want string }{
	{"", "line 1: number of dimensions: the file ends too soon"},
	{"1001", "line 1: number of dimensions: 1001 is not between 1 and 1000"},
	{"1\r\n0", "line 2: capacity 1: 0 is not between 1 and"},
	{"1\n99999999999999999999", "line 2: capacity 1: 99999999999999999999 is not between"},
	{"1\n10\n2000000000", "line 3: number of item types: 2000000000 is not between"},
	{"1\n10\n1\n1.5 1", `line 4: item type 1 of 1: size 1: "1.5" is not a whole number`},
	{"1\n10\n1\n-1 1", "line 4: item type 1 of 1: size 1: -1 is not between"},
	{"1\n10\n1\n11 1", "line 4: item type 1 of 1: size 1: 11 is larger than the bin's 10"},
	{"1\n10\n2\n1 1\n", "line 4: item type 2 of 2: size 1: the file ends too soon"},
	{"1\n10\n2\n1 100000\n1 1", "line 5: more than 100000 items"},
	{"1\n10\n1\n1 1\n7", `line 5: unexpected "7" after the last`},
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for _, f := range faults {
		if _, err := Read(strings.NewReader(f.text)); err == nil || !strings.HasPrefix(err.Error(), f.want) {
			t.Errorf("%q: got %v, want %s", f.text, err, f.want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for fill, want := range map[endless]string{' ': "larger than 16 MiB", '0': "too long", 0: "too long"} {
		if _, err := Read(fill); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", fill, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("2\n10 8\n2\n3 0 2\n10 8 1\n")
	for _, fault := range faults {
		f.Add(fault.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, err := Read(strings.NewReader(text))
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("no line in %v", err)
		}
		for _, k := range in.Kinds {
			for d, room := range in.Capacity {
				if k.Size[d] < 0 || k.Size[d] > room || k.Count < 0 || k.Count > MaxItems {
					t.Fatalf("accepted %v", in)
				}
			}
		}
	})
}

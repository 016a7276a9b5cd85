package reconcile_test

import (
	"slices"
	"testing"

	"vclab/internal/reconcile"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]string{
		"a": "a", "a/": "a", "a/S1001": "a/s1001", "a/1/Router": "a/1/Router", "": "", "/1": "", "a//x": "", "a/1/x/y": "",
	} {
		if got, err := reconcile.ParseTarget(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func FuzzParseTarget(f *testing.F) {
	f.Add("net101/S1001/router")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := reconcile.ParseTarget(text)
		if err != nil {
			return
		}
		if again, err := reconcile.ParseTarget(first.String()); err != nil || again != first {
			t.Errorf("%q read back as %v, %v", first, again, err)
		}
	})
}

func TestSeatsSortAsPeopleCount(t *testing.T) {
	want := []string{"2", "10", "ann", "s9", "s10", "t1"}
	got := []string{"t1", "s10", "10", "ann", "s9", "2"}
	slices.SortFunc(got, func(a, b string) int { return reconcile.Target{Seat: a}.Compare(reconcile.Target{Seat: b}) })
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

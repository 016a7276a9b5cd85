package web

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// wantRoutesInTheManual holds the table in docs/api.md to the OpenAPI document.
func wantRoutesInTheManual(t *testing.T, document []byte) {
	t.Helper()
	var api struct {
		Paths map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(document, &api); err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	var served, listed []string
	for path, methods := range api.Paths {
		for method := range methods {
			served = append(served, strings.ToUpper(method)+" "+strings.Replace(path, apiSeatPath, "SEAT", 1))
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ \\S+)` \\|").FindAllSubmatch(manual, -1) {
		listed = append(listed, string(row[1]))
	}
	slices.Sort(served)
	slices.Sort(listed)
	if diff := cmp.Diff(served, listed); diff != "" {
		t.Errorf("docs/api.md lists other routes than are served:\n%s", diff)
	}
}

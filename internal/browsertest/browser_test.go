package browsertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"
)

// Other tests rely on finding no errors and no stray requests, which would mean nothing if none were ever heard.
func TestErrorsAndRequestsAreHeard(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "script-src 'none'")
		_, _ = io.WriteString(w, `<html>hello<img src="/picture"><script>1</script>`)
	}))
	defer server.Close()
	tab := Start(t).Tab(t)
	tab.Open(server.URL)
	tab.AwaitText("hello")
	for end := time.Now().Add(patience); len(tab.Errors()) == 0 || !slices.Contains(tab.Requests(), server.URL+"/picture"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("errors %q, requests %q", tab.Errors(), tab.Requests())
		}
	}
}

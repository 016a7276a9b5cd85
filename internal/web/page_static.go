package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"vclab/internal/chart"
)

//go:embed static
var staticFiles embed.FS

type staticFile struct {
	content []byte
	version string
}

var statics = sync.OnceValue(func() map[string]staticFile {
	files := map[string]staticFile{}
	add := func(name string, content []byte) {
		sum := sha256.Sum256(content)
		files[name] = staticFile{content, fmt.Sprintf("%x", sum[:6])}
	}
	add("chart.css", []byte(chart.Style()))
	// What is embedded can always be read.
	entries, _ := fs.ReadDir(staticFiles, "static")
	for _, e := range entries {
		content, _ := staticFiles.ReadFile("static/" + e.Name())
		add(e.Name(), content)
	}
	return files
})

// staticPath names a file's content too, so that browsers may keep it for ever.
func staticPath(name string) string { return "/static/" + name + "?v=" + statics()[name].version }

func (s *Server) serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	file, ok := statics()[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	if r.URL.Query().Get("v") == file.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("ETag", `"`+file.version+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file.content))
}

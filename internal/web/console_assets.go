package web

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	slashed "path"
	"regexp"
	"strings"
	"time"

	"vclab/internal/console"
	"vclab/internal/lab"
)

// library is browser code that the system provides.
type library struct {
	name, debian, key string
	dir, entry        string
}

func libraryFor(kind console.Kind, settings lab.Serve) library {
	if kind == console.Screen {
		return library{"noVNC", "novnc", "novnc", cmp.Or(settings.NoVNC, "/usr/share/novnc"), "core/rfb.js"}
	}
	// Debian 12's libjs-xterm has only a stub that no browser can run.
	return library{"xterm.js", "node-xterm", "xterm", cmp.Or(settings.Xterm, "/usr/share/nodejs/xterm"), "lib/xterm.js"}
}

// missing says what to install, unless it is there.
func (l library) missing() string {
	if _, err := fs.Stat(os.DirFS(l.dir), l.entry); err == nil {
		return ""
	}
	return fmt.Sprintf("This console needs %s, which the server lacks. Its admin can install the Debian package %s, "+
		"or set %s in [serve] to a folder that has %s.", l.name, l.debian, l.key, l.entry)
}

func (s *Server) serveNoVNC(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	needed := strings.HasSuffix(name, ".js") && (strings.HasPrefix(name, "core/") || strings.HasPrefix(name, "vendor/pako/"))
	if !needed {
		http.NotFound(w, r)
		return
	}
	content, err := fs.ReadFile(os.DirFS(libraryFor(console.Screen, callerOf(r.Context()).Board.Site.Serve).dir), name)
	serveLibrary(w, r, content, err)
}

func (s *Server) serveXterm(w http.ResponseWriter, r *http.Request) {
	l := libraryFor(console.Serial, callerOf(r.Context()).Board.Site.Serve)
	content, err := linkModules(os.DirFS(l.dir), l.entry)
	serveLibrary(w, r, content, err)
}

func (s *Server) serveXtermStyle(w http.ResponseWriter, r *http.Request) {
	dir := os.DirFS(libraryFor(console.Serial, callerOf(r.Context()).Board.Site.Serve).dir)
	content, err := fs.ReadFile(dir, "css/xterm.css")
	if err != nil { // before version 4
		content, err = fs.ReadFile(dir, "lib/xterm.css")
	}
	serveLibrary(w, r, content, err)
}

func serveLibrary(w http.ResponseWriter, r *http.Request, content []byte, err error) {
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "private, max-age=3600")
	http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(content))
}

var requireCall = regexp.MustCompile(`\brequire\(["'](\.\.?/[^"']+)["']\)`)

// linkModules makes one ES module of a CommonJS one and those that it requires, with its exports as the default.
// Debian ships xterm.js in some fifty pieces; npm's is one piece, and passes through alike.
func linkModules(dir fs.FS, entry string) ([]byte, error) {
	var out bytes.Buffer
	out.WriteString("const modules = [\n")
	files, numbers := []string{entry}, map[string]int{entry: 0}
	for i := 0; i < len(files); i++ {
		source, err := fs.ReadFile(dir, files[i])
		if err != nil {
			return nil, err
		}
		source = requireCall.ReplaceAllFunc(source, func(call []byte) []byte {
			name := strings.TrimSuffix(slashed.Join(slashed.Dir(files[i]), string(requireCall.FindSubmatch(call)[1])), ".js") + ".js"
			if _, known := numbers[name]; !known {
				numbers[name], files = len(files), append(files, name)
			}
			return fmt.Appendf(nil, "require(%d)", numbers[name])
		})
		fmt.Fprintf(&out, "function (module, exports, require) {\n%s\n},\n", source)
	}
	out.WriteString(`];
const loaded = [];
function load(n) {
  if (!loaded[n]) {
    loaded[n] = { exports: {} };
    modules[n].call(loaded[n].exports, loaded[n], loaded[n].exports, load);
  }
  return loaded[n].exports;
}
export default load(0);
`)
	return out.Bytes(), nil
}

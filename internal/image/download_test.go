package image

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// serve returns a URL with a secret in each place that can hold one.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "//", "//secret:secret@", 1) + "/disk?token=secret"
}

func serveDisk(t *testing.T) (url string, requests *atomic.Int32) {
	t.Helper()
	requests = new(atomic.Int32)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, password, _ := r.BasicAuth(); password == "secret" {
			_, _ = w.Write(rawDisk)
		}
	}), requests
}

func holdsDisk(t *testing.T, path string) {
	t.Helper()
	if data, err := os.ReadFile(path); !bytes.Equal(data, rawDisk) {
		t.Errorf("%s holds %d other bytes: %v", path, len(data), err)
	}
	if parts, _ := filepath.Glob(filepath.Dir(path) + "/*.part"); len(parts) > 0 {
		t.Errorf("left %v", parts)
	}
}

func TestManyCallersShareOneDownload(t *testing.T) {
	url, requests := serveDisk(t)
	c := Cache{Dir: t.TempDir() + "/state/images"}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := c.Resolve(t.Context(), tiny(url, sum(rawDisk))); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	holdsDisk(t, resolve(t, c, tiny(url, sum(rawDisk))).Disk.Path)
	if n := requests.Load(); n != 1 {
		t.Errorf("%d requests", n)
	}
	if info, err := os.Stat(c.Dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is not private: %v", err)
	}
}

func TestADamagedCopyAndAKilledDownloadAreReplaced(t *testing.T) {
	url, _ := serveDisk(t)
	c := Cache{Dir: t.TempDir()}
	path := write(t, filepath.Join(c.Dir, sum(rawDisk)), []byte("damaged"))
	write(t, path+".part", bytes.Repeat(rawDisk, 2))
	resolve(t, c, tiny(url, sum(rawDisk)))
	holdsDisk(t, path)
}

func TestADownloadLeavesRoomForTheLedger(t *testing.T) {
	spec := tiny(serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(holedDisk) }), sum(holedDisk))
	_, err := Cache{Dir: t.TempDir(), spare: 1 << 60}.Resolve(t.Context(), spec)
	fails(t, err, "make room")
	if data, err := os.ReadFile(resolve(t, Cache{Dir: t.TempDir()}, spec).Disk.Path); !bytes.Equal(data, holedDisk) {
		t.Errorf("a disk that ends in zeros became %d other bytes: %v", len(data), err)
	}
}

func TestASlowDownloadIsNotAStalledOne(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for i := range 32 {
			_, _ = w.Write(rawDisk[i<<15:][:1<<15])
			time.Sleep(40 * time.Millisecond)
		}
	})
	holdsDisk(t, resolve(t, Cache{Dir: t.TempDir(), stall: time.Second}, tiny(url, sum(rawDisk))).Disk.Path)
}

func TestAFailedDownloadLeavesNothingAndShowsNoSecret(t *testing.T) {
	for _, c := range []struct {
		want    string
		stall   time.Duration
		handler http.HandlerFunc
	}{
		{"404 Not Found", 0, http.NotFound},
		{"expected sha256 " + sum(rawDisk) + ", but the file has " + sum([]byte("x")), 0, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("x")) }},
		{"web page", 0, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }},
		{"EOF", 0, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"unexpected EOF", 0, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }},
		{"redirects", 0, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?token=secret", http.StatusFound) }},
		{"limit of 2 MiB", 0, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000") }},
		{"limit of 2 MiB", 0, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.Repeat(rawDisk, 3)) }},
		{"sent nothing for", 50 * time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"sent nothing for", 200 * time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(rawDisk)
			<-r.Context().Done()
		}},
	} {
		cache := Cache{Dir: t.TempDir(), stall: c.stall, maxDownload: 2 << 20}
		_, err := cache.Resolve(t.Context(), tiny(serve(t, c.handler), sum(rawDisk)))
		fails(t, err, place, c.want)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret shows in %v", err)
		}
		if left, _ := os.ReadDir(cache.Dir); len(left) > 0 {
			t.Errorf("%s left %v", c.want, left)
		}
	}
}

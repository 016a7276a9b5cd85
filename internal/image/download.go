package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
)

const (
	defaultStall       = time.Minute
	defaultMaxDownload = 256 * inventory.GiB
)

// fetch returns the cached copy of a URL, which is named by its digest.
func (c Cache) fetch(ctx context.Context, name string, src lab.Source) (File, error) {
	if !isDigest(src.SHA256) {
		return File{}, errors.New("a URL needs a sha256")
	}
	path := filepath.Join(c.Dir, src.SHA256)
	if f, err := c.digest(ctx, name, path); err == nil && f.SHA256 == src.SHA256 {
		return f, nil
	}
	part, err := openPart(ctx, path)
	if err != nil {
		return File{}, err
	}
	defer part.close()
	// Whoever held the lock may have done the work.
	if f, err := c.digest(ctx, name, path); err == nil && f.SHA256 == src.SHA256 {
		return f, nil
	}

	f, err := c.download(ctx, name, src, c.sparse(part.file))
	if err != nil {
		return File{}, err
	}
	if err := part.file.Truncate(int64(f.Size)); err != nil {
		return File{}, err
	}
	return c.shelve(part, f)
}

// download writes the content of a URL to w, and checks it.
func (c Cache) download(ctx context.Context, name string, src lab.Source, w io.Writer) (File, error) {
	stall, limit := cmp.Or(c.stall, defaultStall), cmp.Or(c.maxDownload, defaultMaxDownload)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", stall)) })
	defer watchdog.Stop()

	response, err := get(ctx, src.Location)
	if err != nil {
		return File{}, fmt.Errorf("download: %w", cmp.Or(context.Cause(ctx), err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return File{}, fmt.Errorf("download: the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	tooLarge := fmt.Errorf("download: larger than the limit of %s", limit)
	total := inventory.Bytes(max(response.ContentLength, 0))
	if total > limit {
		return File{}, tooLarge
	}

	body := watched{io.LimitReader(response.Body, int64(limit)+1), func() { watchdog.Reset(stall) }}
	f, err := c.hash(ctx, name, io.TeeReader(body, w), total)
	switch {
	case err != nil:
		return File{}, fmt.Errorf("download: %w", cmp.Or(context.Cause(ctx), err))
	case f.Size > limit:
		return File{}, tooLarge
	case f.SHA256 == src.SHA256:
		return f, nil
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return File{}, fmt.Errorf("%w; the server sent a web page, so use a direct link that needs no sign-in", wrongChecksum(src.SHA256, f.SHA256))
	}
	return File{}, wrongChecksum(src.SHA256, f.SHA256)
}

// get returns errors that do not quote the URL.
func get(ctx context.Context, location string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, errors.New("not a valid URL")
	}
	// The checksum is of the file as published, so nothing may unpack it on the way.
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "vclab")
	response, err := http.DefaultClient.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, e.Err
	}
	return response, err
}

// redact drops the parts of a URL that may hold a password or a token.
func redact(location string) string {
	u, err := url.Parse(location)
	if err != nil {
		return "URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// watched calls alive whenever bytes arrive.
type watched struct {
	r     io.Reader
	alive func()
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if n > 0 {
		w.alive()
	}
	return n, err
}

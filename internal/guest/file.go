package guest

import (
	"context"
	"errors"
	"io"
)

// The most that one call reads and writes. A command of a few hundred KiB stalls on its way to the agent.
const (
	readChunk  = 256 << 10
	writeChunk = 32 << 10
)

// file is open in a guest.
type file struct {
	g      Guest
	handle int64
}

func (g Guest) open(ctx context.Context, path, mode string) (file, error) {
	handle, err := call[int64](ctx, g, "guest-file-open", struct {
		Path string `json:"path"`
		Mode string `json:"mode"`
	}{path, mode})
	return file{g, handle}, err
}

type fileArguments struct {
	Handle int64  `json:"handle"`
	Count  int    `json:"count,omitempty"`
	Data   []byte `json:"buf-b64,omitempty"`
}

type fileReply struct {
	Count int    `json:"count"`
	Data  []byte `json:"buf-b64"`
	EOF   bool   `json:"eof"`
}

// close is for a file whose use ended with err. A guest that hangs is not waited for twice.
func (f file) close(ctx context.Context, err error) error {
	if errors.Is(err, ErrHung) {
		return err
	}
	_, closing := call[none](context.WithoutCancel(ctx), f.g, "guest-file-close", fileArguments{Handle: f.handle})
	if err != nil {
		return err
	}
	return closing
}

func (f file) copyTo(ctx context.Context, w io.Writer) error {
	for {
		r, err := call[fileReply](ctx, f.g, "guest-file-read", fileArguments{Handle: f.handle, Count: readChunk})
		if err != nil {
			return err
		}
		if _, err := w.Write(r.Data); err != nil || r.EOF || len(r.Data) == 0 {
			return err
		}
	}
}

func (f file) copyFrom(ctx context.Context, r io.Reader) error {
	buffer := make([]byte, writeChunk)
	for {
		n, err := io.ReadFull(r, buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		written, err := call[fileReply](ctx, f.g, "guest-file-write", fileArguments{Handle: f.handle, Data: buffer[:n]})
		if err != nil {
			return err
		}
		if written.Count != n {
			return Fault("its disk is full")
		}
	}
}

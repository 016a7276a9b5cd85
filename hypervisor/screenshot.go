package hypervisor

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"sync"

	"github.com/digitalocean/go-libvirt"
)

const (
	// A guest chooses its screen's size, so these bound what it can make us read.
	maxScreenSide   = 8192
	maxScreenPixels = 4096 * 2304
	maxScreenBytes  = 4 * maxScreenPixels
	// thumbnailSide bounds both sides of a screenshot.
	thumbnailSide = 512
)

// Screenshot returns a PNG of a running domain's screen, at most 512 pixels each way, within the deadline.
func (h *Host) Screenshot(ctx context.Context, uuid string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, h.config.Deadline)
	defer cancel()
	r, w := io.Pipe()
	var wg sync.WaitGroup
	wg.Go(func() { _ = w.CloseWithError(h.await(ctx, func(c *conn) error { return h.shoot(c, uuid, w) })) })
	small, err := thumbnail(io.LimitReader(r, maxScreenBytes))
	// The library never finishes the stream, so its connection is of no further use.
	cancel()
	_ = r.Close()
	wg.Wait()
	if err != nil {
		return nil, fmt.Errorf("take a screenshot on %s: %w", h.config.Name, err)
	}
	var out bytes.Buffer
	err = png.Encode(&out, small)
	return out.Bytes(), err
}

func (h *Host) shoot(c *conn, uuid string, into *io.PipeWriter) error {
	d, err := h.running(c, uuid)
	if err != nil {
		return err
	}
	// Each call to a frozen QEMU would keep one of the daemon's few workers, even after we hung up.
	state, _, _, err := c.DomainGetControlInfo(d, 0)
	if err != nil {
		return err
	}
	if state != uint32(libvirt.DomainControlOk) {
		return fmt.Errorf("domain %s is busy", d.Name)
	}
	defer c.discard()
	// The library reports an error even after a whole picture. By then the reader has stopped listening.
	return <-c.stream(func() error {
		_, err := c.DomainScreenshot(d, &outlet{pipe: into, wire: c.wire}, 0, 0)
		return err
	})
}

// thumbnail shrinks a PPM, which is what libvirt 9.0 sends, or a PNG, as later ones do.
func thumbnail(from io.Reader) (*image.RGBA, error) {
	r := bufio.NewReader(from)
	magic, err := r.Peek(2)
	if err != nil {
		return nil, err
	}
	if string(magic) != "P6" {
		return shrinkPNG(r)
	}
	var width, height int
	if _, err := fmt.Fscanf(r, "P6\n%d %d\n255\n", &width, &height); err != nil {
		return nil, fmt.Errorf("read the picture's header: %w", err)
	}
	return shrink(width, height, func(_ int, rgb []byte) error {
		_, err := io.ReadFull(r, rgb)
		return err
	})
}

func shrinkPNG(r io.Reader) (*image.RGBA, error) {
	var header bytes.Buffer
	size, err := png.DecodeConfig(io.TeeReader(r, &header))
	if err != nil {
		return nil, err
	}
	var whole image.Image
	return shrink(size.Width, size.Height, func(y int, rgb []byte) (err error) {
		if y == 0 { // only now is the size known to be bearable
			if whole, err = png.Decode(io.MultiReader(&header, r)); err != nil {
				return err
			}
		}
		for x := range size.Width {
			red, green, blue, _ := whole.At(x, y).RGBA()
			rgb[3*x], rgb[3*x+1], rgb[3*x+2] = byte(red>>8), byte(green>>8), byte(blue>>8)
		}
		return nil
	})
}

var errScreenSize = errors.New("the screen is empty or too large")

// shrink averages squares of pixels, holding only one row of the original at a time.
func shrink(width, height int, readRow func(y int, rgb []byte) error) (*image.RGBA, error) {
	if min(width, height) < 1 || max(width, height) > maxScreenSide || width*height > maxScreenPixels {
		return nil, fmt.Errorf("%w: %d by %d", errScreenSize, width, height)
	}
	step := (max(width, height) + thumbnailSide - 1) / thumbnailSide
	small := image.NewRGBA(image.Rect(0, 0, (width+step-1)/step, (height+step-1)/step))
	row, sums := make([]byte, 3*width), make([]struct{ red, green, blue, n int }, small.Rect.Dx())
	for y := range height {
		if err := readRow(y, row); err != nil {
			return nil, err
		}
		for x := range width {
			s := &sums[x/step]
			s.red, s.green, s.blue, s.n = s.red+int(row[3*x]), s.green+int(row[3*x+1]), s.blue+int(row[3*x+2]), s.n+1
		}
		if (y+1)%step == 0 || y+1 == height {
			for x, s := range sums {
				copy(small.Pix[small.PixOffset(x, y/step):], []byte{byte(s.red / s.n), byte(s.green / s.n), byte(s.blue / s.n), 0xff})
			}
			clear(sums)
		}
	}
	return small, nil
}

package hypervisor

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/digitalocean/go-libvirt/socket"
)

const (
	headerSize = 28
	maxPacket  = 32<<20 + 4 // libvirt's own limit
)

// packets passes on what the daemon sends, except what the library cannot bear.
// It would take text for the length of a gigantic packet. And it deadlocks on a
// packet that follows the end of a stream, which libvirt often announces twice.
// It also takes a call's first packet for the reply, which a stream can overtake.
type packets struct {
	source   *bufio.Reader
	left     int             // of the current packet
	finished map[uint32]bool // streams, by serial
	replied  uint32          // the latest serial to have had its reply
	// early are stream packets that wait for their reply; due, those that it has released.
	early, due []byte
}

func newPackets(source io.Reader) *packets {
	return &packets{source: bufio.NewReader(source), finished: map[uint32]bool{}}
}

func (r *packets) Read(p []byte) (int, error) {
	for r.left == 0 {
		if len(r.due) > 0 {
			n := copy(p, r.due)
			r.due = r.due[n:]
			return n, nil
		}
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n, err := r.source.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}

// next begins a packet, or skips one.
func (r *packets) next() error {
	start, err := r.source.Peek(4)
	if err != nil {
		return err
	}
	length := int(binary.BigEndian.Uint32(start))
	if length < headerSize || length > maxPacket {
		text, _ := r.source.Peek(min(r.source.Buffered(), 60))
		return &refusal{fmt.Sprintf("got %q in place of libvirt's reply: check the port, and that the login prints nothing", printable(string(text)))}
	}
	header, err := r.source.Peek(headerSize)
	if err != nil {
		return err
	}
	kind, serial, status := binary.BigEndian.Uint32(header[16:]), binary.BigEndian.Uint32(header[20:]), binary.BigEndian.Uint32(header[24:])
	if kind == socket.Stream {
		if r.finished[serial] {
			_, err := r.source.Discard(length)
			return err
		}
		r.finished[serial] = status != socket.StatusContinue || length == headerSize
		if serial > r.replied {
			return r.holdBack(length)
		}
	}
	if kind == socket.Reply && serial > r.replied {
		if status == socket.StatusOK {
			r.due = r.early
		}
		r.replied, r.early = serial, nil
	}
	r.left = length
	return nil
}

func (r *packets) holdBack(length int) error {
	if len(r.early) > maxPacket {
		return &refusal{"libvirt sent a stream, but no reply to the call that opened it"}
	}
	r.early = append(r.early, make([]byte, length)...)
	_, err := io.ReadFull(r.source, r.early[len(r.early)-length:])
	return err
}

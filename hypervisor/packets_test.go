package hypervisor

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/digitalocean/go-libvirt/socket"
)

func rpcPacket(kind, serial, status uint32, payload string) (p []byte) {
	for _, field := range []uint32{uint32(headerSize + len(payload)), 0, 0, 0, kind, serial, status} {
		p = binary.BigEndian.AppendUint32(p, field)
	}
	return append(p, payload...)
}

func TestStreamThatOvertakesItsReplyIsPutBehindIt(t *testing.T) {
	data := func(text string) []byte { return rpcPacket(socket.Stream, 2, socket.StatusContinue, text) }
	earlier := rpcPacket(socket.Reply, 1, socket.StatusOK, "")
	granted, refused := rpcPacket(socket.Reply, 2, socket.StatusOK, ""), rpcPacket(socket.Reply, 2, socket.StatusError, "no")
	for name, c := range map[string]struct{ sent, want [][]byte }{
		"in order": {[][]byte{earlier, granted, data("a")}, [][]byte{earlier, granted, data("a")}},
		"early":    {[][]byte{earlier, data("a"), data("b"), granted, data("c")}, [][]byte{earlier, granted, data("a"), data("b"), data("c")}},
		"ended":    {[][]byte{data("a"), data(""), granted, data("")}, [][]byte{granted, data("a"), data("")}},
		"refused":  {[][]byte{data("a"), refused}, [][]byte{refused}},
	} {
		got, err := io.ReadAll(iotest.OneByteReader(newPackets(bytes.NewReader(slices.Concat(c.sent...)))))
		if want := slices.Concat(c.want...); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

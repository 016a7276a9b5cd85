package e2e

import (
	"bytes"
	wire "encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// This file puts a relay between vclab and each host, so that a test can act at an
// exact point of their conversation with no hook in vclab.

const socketURI = "qemu+unix:///system?socket="

// The numbers of libvirt's remote procedures.
const (
	procDefine             = 11
	procResume             = 28
	procCreateVolume       = 93
	procUndefine           = 231
	procJobStats           = 298
	procPrepare            = 303
	procPerform            = 305
	procFinish             = 306
	procConfirm            = 307
	procDomainCapabilities = 342
)

// packet is one message of libvirt's protocol. Its header is seven words: length,
// program, version, procedure, type, serial and status.
type packet []byte

const headerSize = 28

func (p packet) word(n int) uint32 { return wire.BigEndian.Uint32(p[4*n:]) }

func (p packet) is(procedure, kind uint32) bool {
	const remoteProgram = 0x20008086
	return p.word(1) == remoteProgram && p.word(3) == procedure && p.word(4) == kind && p.word(6) == 0
}

func (p packet) calls(procedure uint32) bool { return p.is(procedure, 0) }

// answers is false for an error.
func (p packet) answers(procedure uint32) bool { return p.is(procedure, 1) }

// number returns a 64-bit typed parameter, or 0 if there is none of that name.
func (p packet) number(name string) uint64 {
	_, rest, found := bytes.Cut(p, append(wire.BigEndian.AppendUint32(nil, uint32(len(name))), name...))
	if !found {
		return 0
	}
	const typeSize = 4
	padding := -len(name) & 3
	return wire.BigEndian.Uint64(rest[padding+typeSize:])
}

// taps are the relays of one site.
type taps struct {
	dir     string
	relays  sync.WaitGroup
	mu      sync.Mutex
	watcher func(host int, p packet)
}

func (ts *taps) socket(i int) string { return filepath.Join(ts.dir, fmt.Sprint("h", i)) }

// watch shows f each packet before it is passed on. It may alter the packet in place, and
// until it returns nothing passes to or from any host. A nil f ends the watch.
func (ts *taps) watch(f func(host int, p packet)) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.watcher = f
}

// tap routes the hosts that are described from now on through relays.
func (s *site) tap() {
	s.t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tap") // t.TempDir is too long for a socket address
	must(s.t, err)
	ts := &taps{dir: dir}
	s.t.Cleanup(func() {
		ts.relays.Wait()
		os.RemoveAll(dir)
	})
	for _, i := range s.hosts {
		listener, err := net.Listen("unix", ts.socket(i))
		must(s.t, err)
		s.t.Cleanup(func() { listener.Close() })
		ts.serve(i, listener, "unix", strings.TrimPrefix(s.bed.URI(i), socketURI))
	}
	s.taps = ts
}

// serve relays the listener's clients to a host's daemon, until the listener is closed.
func (ts *taps) serve(host int, listener net.Listener, network, address string) {
	ts.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			ts.relays.Go(func() { ts.relay(host, client, network, address) })
		}
	})
}

func (ts *taps) relay(host int, client net.Conn, network, address string) {
	defer client.Close()
	daemon, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer daemon.Close()
	ts.relays.Go(func() {
		ts.pass(host, daemon, client)
		client.Close()
	})
	ts.pass(host, client, daemon)
}

func (ts *taps) pass(host int, from io.Reader, to io.Writer) {
	for {
		p := make(packet, headerSize)
		if _, err := io.ReadFull(from, p); err != nil {
			return
		}
		p = append(p, make([]byte, p.word(0)-headerSize)...)
		if _, err := io.ReadFull(from, p[headerSize:]); err != nil {
			return
		}
		ts.mu.Lock()
		if ts.watcher != nil {
			ts.watcher(host, p)
		}
		ts.mu.Unlock()
		if _, err := to.Write(p); err != nil {
			return
		}
	}
}

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"vclab/internal/reconcile"
	"vclab/scripts/bench.d/served"
)

const (
	socketURI = "qemu+unix:///system?socket="
	labSize   = 100
)

// site is a lab.toml whose hosts are reached through relays, and the vclab that serves it.
type site struct {
	served.Site
	hosts string
	// calls counts those to libvirt, as the relays see them.
	calls atomic.Int64
}

func (s *site) addHost(name, uri string) error {
	socket := filepath.Join(s.Dir, name+".sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	s.hosts += fmt.Sprintf("[hosts.%s]\nuri = %q\naccel = \"tcg\"\n", name, socketURI+socket)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go s.relay(client, strings.TrimPrefix(uri, socketURI))
		}
	}()
	return nil
}

func (s *site) relay(client net.Conn, socket string) {
	defer client.Close()
	daemon, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer daemon.Close()
	go func() {
		_, _ = io.Copy(client, daemon)
		client.Close()
	}()
	const remoteProgram, call = 0x20008086, 0
	for from := bufio.NewReader(io.TeeReader(client, daemon)); ; {
		var header struct{ Length, Program, Version, Procedure, Type uint32 }
		if binary.Read(from, binary.BigEndian, &header) != nil {
			return
		}
		if header.Program == remoteProgram && header.Type == call {
			s.calls.Add(1)
		}
		if _, err := from.Discard(int(header.Length) - binary.Size(header)); err != nil {
			return
		}
	}
}

func seatOf(student int) reconcile.Target {
	return reconcile.Target{Lab: fmt.Sprint("lab", student/labSize), Seat: fmt.Sprintf("s%04d", student)}
}

// bootSector is a disk that prints READY and halts.
func bootSector() []byte {
	code := []byte{0xba, 0xf8, 0x03} // mov dx, COM1
	for _, c := range []byte("READY\n") {
		code = append(code, 0xb0, c, 0xee) // mov al, c; out dx, al
	}
	disk := make([]byte, 1<<20)
	copy(disk, append(code, 0xfa, 0xf4, 0xeb, 0xfd)) // cli; hlt for ever
	copy(disk[510:], []byte{0x55, 0xaa})
	return disk
}

// grow gives so many students a machine each. Their term is over, so that none boots until it is asked to.
func (s *site) grow(students int) error {
	text := "timezone = \"UTC\"\n" + s.hosts + "[images.sector]\nsource = \"sector.raw\"\nready = \"console:READY\"\n"
	for first := 0; first < students; first += labSize {
		var seats []string
		for i := first; i < min(first+labSize, students); i++ {
			seats = append(seats, `"`+seatOf(i).Seat+`"`)
		}
		text += fmt.Sprintf(`[labs.%s]
image = "sector"
memory = "64MiB"
seats = [%s]
networks = []
shutdown_timeout = "1s"
timetable = { sessions = ["Mon 09:00-10:00"], from = 2020-01-06, until = 2020-01-06 }
`, seatOf(first).Lab, strings.Join(seats, ", "))
	}
	err := errors.Join(os.WriteFile(filepath.Join(s.Dir, "sector.raw"), bootSector(), 0o600), os.WriteFile(filepath.Join(s.Dir, "lab.toml"), []byte(text), 0o600))
	if err != nil {
		return err
	}
	if out, err := s.Command("apply", "--deadline=1m").CombinedOutput(); err != nil {
		return fmt.Errorf("apply: %w: %s", err, out)
	}
	return nil
}

// settle waits until libvirt has had no call for a while.
func (s *site) settle() {
	for last := int64(-1); last != s.calls.Load(); time.Sleep(2 * time.Second) {
		last = s.calls.Load()
	}
}

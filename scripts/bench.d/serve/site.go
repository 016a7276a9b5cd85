package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

const (
	socketURI = "qemu+unix:///system?socket="
	labSize   = 100
)

// site is a lab.toml whose hosts are reached through relays, and the vclab that serves it.
type site struct {
	vclab, dir string
	hosts      string
	// calls counts those to libvirt, as the relays see them.
	calls  atomic.Int64
	server *exec.Cmd
	url    string
}

func (s *site) addHost(name, uri string) error {
	socket := filepath.Join(s.dir, name+".sock")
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

func seatOf(student int) (lab, seat string) {
	return fmt.Sprint("lab", student/labSize), fmt.Sprintf("s%04d", student)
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
			_, seat := seatOf(i)
			seats = append(seats, `"`+seat+`"`)
		}
		lab, _ := seatOf(first)
		text += fmt.Sprintf(`[labs.%s]
image = "sector"
memory = "64MiB"
seats = [%s]
networks = []
shutdown_timeout = "1s"
timetable = { sessions = ["Mon 09:00-10:00"], from = 2020-01-06, until = 2020-01-06 }
`, lab, strings.Join(seats, ", "))
	}
	err := errors.Join(os.WriteFile(filepath.Join(s.dir, "sector.raw"), bootSector(), 0o600), os.WriteFile(filepath.Join(s.dir, "lab.toml"), []byte(text), 0o600))
	if err != nil {
		return err
	}
	if out, err := s.command("apply").CombinedOutput(); err != nil {
		return fmt.Errorf("apply: %w: %s", err, out)
	}
	return nil
}

func (s *site) command(args ...string) *exec.Cmd {
	return exec.Command(s.vclab, append(args, "--deadline=1m", "-c", filepath.Join(s.dir, "lab.toml"))...)
}

var servedAt = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// serve starts a server, and waits until it has nothing to do.
func (s *site) serve() error {
	log, err := os.Create(filepath.Join(s.dir, "serve.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.server = s.command("serve", "--listen", "127.0.0.1:0")
	s.server.Stdout, s.server.Stderr = log, log
	if err := s.server.Start(); err != nil {
		return err
	}
	var said []byte
	for range 600 {
		time.Sleep(100 * time.Millisecond)
		said, _ = os.ReadFile(log.Name())
		if s.url = string(servedAt.Find(said)); s.url != "" {
			s.settle()
			return nil
		}
	}
	s.stop()
	return fmt.Errorf("serve gave no address: %s", bytes.TrimSpace(said))
}

// settle waits until libvirt has had no call for a while.
func (s *site) settle() {
	for last := int64(-1); last != s.calls.Load(); time.Sleep(2 * time.Second) {
		last = s.calls.Load()
	}
}

func (s *site) stop() {
	_ = s.server.Process.Signal(syscall.SIGTERM)
	_ = s.server.Wait()
}

// usage is what the server has used since it started.
type usage struct {
	calls     int64
	processor time.Duration
	peakMiB   int
}

func (s *site) usage() (usage, error) {
	u := usage{calls: s.calls.Load()}
	times, err := (&process.Process{Pid: int32(s.server.Process.Pid)}).Times()
	if err != nil {
		return u, err
	}
	u.processor = time.Duration((times.User + times.System) * float64(time.Second))
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.server.Process.Pid))
	if err != nil {
		return u, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &u.peakMiB)
	u.peakMiB >>= 10
	return u, err
}

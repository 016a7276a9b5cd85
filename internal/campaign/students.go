package campaign

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"vclab/internal/testbed"
)

const (
	writeEvery = 100 * time.Millisecond
	// echoWithin is how long a student waits for a record's echo before writing the next.
	echoWithin = time.Second
)

// students type records into every QEMU of the site's, whatever its daemon or vclab thinks of it.
// An echo proves both that the record is on a disk and that this copy of the machine was running.
type students struct {
	bed *testbed.Bed
	// working is shared by the students, and held alone while the hosts must be at rest.
	working sync.RWMutex
	wg      sync.WaitGroup

	mu     sync.Mutex
	copies map[testbed.QEMU]*copyOf
	// ended are the copies that have gone since they were last judged.
	ended []*copyOf
	// last is the last sector that each machine has been given, and echoed those that it has answered for.
	last   map[string]int
	echoed map[string][]int
}

// copyOf is one QEMU of a machine. It is known to have run at or before from, and at or after until.
type copyOf struct {
	testbed.QEMU
	from, until time.Time
}

func newStudents(ctx context.Context, bed *testbed.Bed) *students {
	s := &students{bed: bed, copies: map[testbed.QEMU]*copyOf{}, last: map[string]int{}, echoed: map[string][]int{}}
	s.wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(writeEvery) {
			for _, host := range hosts {
				for _, q := range bed.QEMUs(host) {
					s.sitAt(ctx, q)
				}
			}
		}
	})
	return s
}

func (s *students) sitAt(ctx context.Context, q testbed.QEMU) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copies[q] != nil || !strings.HasPrefix(q.Domain, "vclab-") {
		return
	}
	serial, err := q.Serial()
	if err != nil {
		return // it is starting or ending
	}
	c := &copyOf{QEMU: q}
	s.copies[q] = c
	s.wg.Go(func() {
		defer serial.Close()
		for ctx.Err() == nil && s.write(c, serial) {
			time.Sleep(writeEvery)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.copies, q)
		s.ended = append(s.ended, c)
	})
}

// write sends one record and waits for its echo. It returns false once the QEMU has gone.
func (s *students) write(c *copyOf, serial *os.File) bool {
	s.working.RLock()
	defer s.working.RUnlock()
	machine := machineOf(c.Domain)
	sector, sent := s.skip(machine, 1), time.Now()
	_ = serial.SetDeadline(sent.Add(echoWithin))
	_, err := serial.WriteString(record(machine, sector))
	var heard []byte
	for buffer := make([]byte, 4096); err == nil && !strings.Contains(string(heard), record(machine, sector)); {
		var n int
		n, err = serial.Read(buffer)
		heard = append(heard, buffer[:n]...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A guest that was paused also echoes what it was sent meanwhile.
	for _, match := range recordPattern.FindAllStringSubmatch(string(heard), -1) {
		if n, _ := strconv.Atoi(match[1]); match[0] == record(machine, n) {
			s.echoed[machine] = append(s.echoed[machine], n)
		}
	}
	if err == nil {
		if c.until = sent; c.from.IsZero() {
			c.from = time.Now()
		}
	}
	return err == nil || os.IsTimeout(err)
}

// skip moves on by some sectors of a machine's disk, and returns the last of them.
func (s *students) skip(machine string, sectors int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last[machine] += sectors
	return s.last[machine]
}

// silent returns the QEMUs that have echoed nothing that was sent since a time.
func (s *students) silent(since time.Time) (silent []testbed.QEMU) {
	for _, host := range hosts {
		silent = append(silent, s.bed.QEMUs(host)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(silent, func(q testbed.QEMU) bool {
		return q.Domain == foreignDomain || s.copies[q] != nil && s.copies[q].until.After(since)
	})
}

// handIn returns the sectors echoed since the last call, and the copies that have run since then.
func (s *students) handIn() (echoed map[string][]int, copies []copyOf) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.copies {
		copies = append(copies, *c)
	}
	for _, c := range s.ended {
		copies = append(copies, *c)
	}
	echoed, s.echoed, s.ended = s.echoed, map[string][]int{}, nil
	return echoed, slices.DeleteFunc(copies, func(c copyOf) bool { return c.from.IsZero() })
}

// overlaps is whether each of two copies ran after the other had begun to.
func (c copyOf) overlaps(other copyOf) bool {
	return c.until.After(other.from) && other.until.After(c.from)
}

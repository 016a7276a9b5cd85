package bench

import (
	"cmp"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// trial is one timed stretch. In each turn a thread does its work, writes to a pipe and reads from one.
type trial struct {
	// trips is the number of round trips, each of two turns.
	trips int
	// steps of arithmetic, and a pass over so many cache lines, are one turn's work.
	steps, lines int
	// alone has one thread take all the turns, on a pipe to itself: the same work and calls, and no switch.
	alone bool
}

// reading is what a trial took.
type reading struct {
	// used is the threads' processor time, which leaves out whatever else ran meanwhile.
	used, elapsed time.Duration
	// switches is the kernel's count.
	switches int64
}

// line fills a cache line.
type line struct {
	n uint64
	_ [lineSize - 8]byte
}

const lineSize = 64

// thread is one side of the pair.
type thread struct {
	in, out uintptr
	memory  []line
	sum     uint64
	token   [4]byte // as long as perf's
	// failed is the first error of a pipe call.
	failed syscall.Errno
}

// pair is two threads on one CPU. Its methods belong to the goroutine that made it, which is the leader.
type pair struct {
	cpu          int
	leader, solo thread
	partnerClock int32
	// The pipes order these; they are atomic so that the compiler knows.
	next            atomic.Pointer[trial]
	partnerSwitches atomic.Int64
	partnerCPU      atomic.Int64
}

// newPair starts a partner that lasts as long as the process. Each thread gets so many cache lines.
func newPair(cpu, lines int) (*pair, error) {
	var there, back, self [2]int
	if err := cmp.Or(unix.Pipe(there[:]), unix.Pipe(back[:]), unix.Pipe(self[:])); err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	if err := pin(cpu); err != nil {
		return nil, err
	}
	p := &pair{cpu: cpu, leader: thread{in: uintptr(back[0]), out: uintptr(there[1]), memory: touched(lines)}}
	p.solo = thread{in: uintptr(self[0]), out: uintptr(self[1]), memory: p.leader.memory}
	pinned := make(chan error)
	go func() {
		err := pin(cpu)
		partner := &thread{in: uintptr(there[0]), out: uintptr(back[1]), memory: touched(lines)}
		p.partnerClock = threadClock(unix.Gettid())
		if pinned <- err; err == nil {
			p.follow(partner)
		}
	}()
	return p, <-pinned
}

// touched takes the page faults now, on the CPU that will use the memory.
func touched(lines int) []line {
	memory := make([]line, lines)
	for i := range memory {
		memory[i].n = 1
	}
	return memory
}

// threadClock is the clock of another thread's processor time, as pthread_getcpuclockid makes it.
func threadClock(tid int) int32 { return int32(^tid<<3 | 6) }

// follow is the partner's side of each trial.
func (p *pair) follow(t *thread) {
	for t.failed == 0 {
		t.call(unix.SYS_READ, t.in)
		next := *p.next.Load()
		t.pass(next.lines)
		before := switches()
		t.call(unix.SYS_WRITE, t.out)
		t.answer(next)

		t.call(unix.SYS_READ, t.in)
		// Less the one switch by which the leader learnt that it could begin.
		p.partnerSwitches.Store(max(switches()-before-1, 0))
		p.partnerCPU.Store(int64(currentCPU()))
		t.call(unix.SYS_WRITE, t.out)
	}
	// The leader would wait for ever.
	fmt.Fprintln(os.Stderr, "use a pipe:", t.failed)
	os.Exit(1)
}

// run times a trial, after a turn that warms the caches.
func (p *pair) run(next trial) (reading, error) {
	t, turns := &p.leader, next.trips
	if next.alone {
		t, turns = &p.solo, 2*next.trips
	}
	p.next.Store(&next)
	t.lead(trial{lines: next.lines}, 1)

	count, began := switches(), time.Now()
	before, err := p.used()
	t.lead(next, turns)
	after, errAfter := p.used()
	r := reading{used: after - before, elapsed: time.Since(began), switches: switches() - count}

	if !next.alone {
		t.lead(trial{}, 1)
		r.switches += p.partnerSwitches.Load()
	}
	if t.failed != 0 {
		return r, fmt.Errorf("use a pipe: %w", t.failed)
	}
	return r, cmp.Or(err, errAfter, p.checkPlace(next.alone))
}

// checkPlace is needed beside the count of switches: threads on two CPUs block just as often.
func (p *pair) checkPlace(alone bool) error {
	places := []int{currentCPU()}
	if !alone {
		places = append(places, int(p.partnerCPU.Load()))
	}
	for _, cpu := range places {
		if cpu >= 0 && cpu != p.cpu {
			return fmt.Errorf("%w: one was moved from CPU %d to CPU %d", ErrUnpinned, p.cpu, cpu)
		}
	}
	return nil
}

func (p *pair) used() (time.Duration, error) {
	var own, other unix.Timespec
	if err := cmp.Or(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &own), unix.ClockGettime(p.partnerClock, &other)); err != nil {
		return 0, fmt.Errorf("read the threads' clocks: %w", err)
	}
	return time.Duration(own.Nano() + other.Nano()), nil
}

// switches counts the times that the calling thread has left its CPU. If the
// kernel will not say it is 0, for which the run is refused.
func switches() int64 {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &u)
	return u.Nvcsw + u.Nivcsw
}

// The functions below are nosplit, because the check of the stack is also where a goroutine yields.

//go:nosplit
func (t *thread) lead(next trial, turns int) {
	for range turns {
		t.compute(next.steps)
		t.pass(next.lines)
		t.call(unix.SYS_WRITE, t.out)
		t.call(unix.SYS_READ, t.in)
	}
}

//go:nosplit
func (t *thread) answer(next trial) {
	for range next.trips {
		t.call(unix.SYS_READ, t.in)
		t.compute(next.steps)
		t.pass(next.lines)
		t.call(unix.SYS_WRITE, t.out)
	}
}

// call reads or writes the token without telling Go's scheduler.
//
//go:nosplit
func (t *thread) call(trap, fd uintptr) {
	for t.failed == 0 {
		_, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&t.token)), uintptr(len(t.token)))
		if errno != syscall.EINTR {
			t.failed = errno
			return
		}
	}
}

// compute works in registers. It is not inlined, so that both threads run the very same code.
//
//go:nosplit
//go:noinline
func (t *thread) compute(steps int) {
	x := t.sum
	for range steps {
		x = x*6364136223846793005 + 1
	}
	t.sum = x
}

// pass writes to each of a power of two of lines, in an order that prefetchers do not follow.
//
//go:nosplit
//go:noinline
func (t *thread) pass(lines int) {
	memory, at := t.memory, 0
	for i := range lines {
		// The triangular numbers reach every remainder of a power of two.
		at = (at + i) & (lines - 1)
		memory[at].n++
	}
}

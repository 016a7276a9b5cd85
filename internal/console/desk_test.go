package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

var ada = reconcile.Target{Lab: "intro", Seat: "ada", Machine: "main"}

// site is a Desk with one host, on which all machines stand alike. Each has its seat for a UUID.
type site struct {
	*Desk
	t *testing.T

	mu    sync.Mutex
	place Place
	stale chan struct{}
	// guests are the far ends of the consoles that have been opened.
	guests          []net.Conn
	refusal, unsafe error
	events          []string
	shots, closes   int
	// generation is added to each UUID, and delay is how long a console takes to open.
	generation string
	delay      time.Duration
	openings   int
}

func scene(t *testing.T, play func(s *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, stale: make(chan struct{})}
		s.Desk = &Desk{Locate: s.locate, Dial: func(hypervisor.Config) (Host, error) { return s, nil }, Note: s.record}
		s.become(reconcile.StateReady, 1)
		// This runs after the viewers have left.
		t.Cleanup(func() {
			pass(keepLine + keepHost + time.Minute)
			same(t, "what the desk still holds", len(s.hosts)+len(s.lines)+len(s.pictures)+len(s.visits), 0)
		})
		play(s)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func (s *site) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) become(state reconcile.State, run int32) {
	s.with(func() {
		close(s.stale)
		s.stale = make(chan struct{})
		s.place = Place{Run{ID: run}, state, s.stale}
	})
	pass(time.Second)
}

func (s *site) locate(t reconcile.Target) (p Place) {
	s.with(func() {
		p = s.place
		p.UUID = t.Seat + s.generation
	})
	return p
}

func (s *site) record(e store.Event) (err error) {
	s.with(func() { s.events, err = append(s.events, e.Who+" "+e.Detail), s.unsafe })
	return err
}

func (s *site) Screen(context.Context, string) (stream io.ReadWriteCloser, err error) {
	s.with(func() { s.openings++ })
	time.Sleep(s.delay)
	s.with(func() {
		if err = s.refusal; err == nil {
			near, far := net.Pipe()
			stream, s.guests = near, append(s.guests, far)
		}
	})
	return stream, err
}

func (s *site) Serial(ctx context.Context, uuid string, _ int32, booting bool) (io.ReadWriteCloser, error) {
	if booting { // as when the reconciler is in another process
		return nil, hypervisor.ErrConsoleBusy
	}
	return s.Screen(ctx, uuid)
}

func (s *site) Screenshot(_ context.Context, uuid string) ([]byte, error) {
	s.with(func() { s.shots++ })
	if strings.HasPrefix(uuid, "hung") {
		time.Sleep(30 * time.Second)
	}
	time.Sleep(10 * time.Millisecond)
	return []byte(uuid), nil
}

func (s *site) Close() { s.with(func() { s.closes++ }) }

// print writes to the latest console.
func (s *site) print(text string) {
	if _, err := io.WriteString(s.guests[len(s.guests)-1], text); err != nil {
		s.t.Error(err)
	}
	synctest.Wait()
}

type visitor struct {
	status Status
	seen   string
	keys   chan []byte
	// stall makes the next output take that long to show.
	stall time.Duration
	leave func()
	ended bool
	err   error
}

func (s *site) visit(who string, kind Kind) *visitor {
	ctx, cancel := context.WithCancel(s.t.Context())
	v := &visitor{keys: make(chan []byte), leave: cancel}
	go func() {
		v.err = s.Visit(ctx, ada, kind, Viewer{
			Who: who, Keys: v.keys,
			Tell: func(status Status) error { v.status = status; return nil },
			Show: func(b []byte) error { v.seen += string(b); time.Sleep(v.stall); return nil },
		})
		v.ended = true
	}()
	synctest.Wait()
	return v
}

func TestViewersShareOneSerialConsoleAndItsScrollback(t *testing.T) {
	scene(t, func(s *site) {
		first := s.visit("ada", Serial)
		s.print("login: ")
		second := s.visit("tutor", Serial)
		s.print("root")
		same(s.t, "what they saw", []string{first.seen, second.seen}, []string{"login: root", "login: root"})
		second.keys <- []byte("ls")
		typed := make([]byte, 10)
		n, _ := s.guests[0].Read(typed)
		same(s.t, "what the guest got", string(typed[:n]), "ls")
		same(s.t, "consoles opened", len(s.guests), 1)
		same(s.t, "events", s.events, []string{"ada serial", "tutor serial"})

		first.leave()
		second.leave()
		pass(keepLine + keepHost)
		_, err := s.guests[0].Read(typed)
		same(s.t, "the console is free, and the host let go", errors.Is(err, io.EOF) && s.closes == 1, true)
	})
}

func TestSerialConsoleIsLeftToTheReconcilerAndThenFollowsTheMachine(t *testing.T) {
	scene(t, func(s *site) {
		s.become(reconcile.StateBooting, 2)
		v := s.visit("ada", Serial)
		v.keys <- []byte("too early")
		pass(time.Minute)
		same(s.t, "consoles opened during the boot", len(s.guests), 0)
		same(s.t, "the state shown", v.status.State, reconcile.StateBooting)
		s.become(reconcile.StateReady, 2)
		s.print("one ")
		s.become(reconcile.StateSaved, 0)
		same(s.t, "the state shown", v.status.State, reconcile.StateSaved)
		s.become(reconcile.StateReady, 3)
		s.print("two")
		same(s.t, "what was seen", v.seen, "one two")
		same(s.t, "events", s.events, []string{"ada serial"})
	})
}

func TestFloodDropsOnlyTheSlowViewerAndFillsNoMemory(t *testing.T) {
	scene(t, func(s *site) {
		quick, slow := s.visit("ada", Serial), s.visit("tutor", Serial)
		slow.stall = time.Second
		for range 100 {
			s.print(strings.Repeat("y", 20_000))
		}
		pass(2 * time.Second)
		same(s.t, "what the quick one saw", len(quick.seen), 2_000_000)
		same(s.t, "the slow one was dropped", errors.Is(slow.err, ErrTooSlow), true)
		same(s.t, "the buffer is bounded", len(s.lines[machine{ada, "ada"}].recent) <= 2*backlog, true)
		same(s.t, "what a new one sees", len(s.visit("tutor", Serial).seen), scrollback)
	})
}

func TestScreenSaysWhyItIsShutAndEndsWithItsRun(t *testing.T) {
	scene(t, func(s *site) {
		s.refusal = hypervisor.NoScreen("it has none")
		v := s.visit("ada", Screen)
		pass(time.Second)
		same(s.t, v.status.Text, strings.Contains(v.status.Text, "it has none"), true)
		s.with(func() { s.refusal = nil })
		s.become(reconcile.StateBooting, 2)
		s.print("RFB")
		same(s.t, "what was seen", v.seen, "RFB")
		s.become(reconcile.StateUnknown, 0)
		same(s.t, "it ended", v.ended, true)
	})
}

func TestOnePersonHasOnlySoManyConsoles(t *testing.T) {
	scene(t, func(s *site) {
		var last *visitor
		for range PerPerson {
			last = s.visit("ada", Screen)
		}
		same(s.t, "one more is refused", errors.Is(s.visit("ada", Serial).err, ErrTooMany), true)
		same(s.t, "somebody else's opens", s.visit("tutor", Serial).status.Open, true)
		last.leave()
		synctest.Wait()
		same(s.t, "one opens in the place of another", s.visit("ada", Serial).status.Open, true)
	})
}

func TestNobodyLooksUnrecorded(t *testing.T) {
	scene(t, func(s *site) {
		s.visit("ada", Serial)
		s.print("private")
		s.with(func() { s.unsafe = errors.New("the disk is full") })
		for _, kind := range []Kind{Screen, Serial} {
			if v := s.visit("tutor", kind); !errors.Is(v.err, ErrUnrecorded) || v.seen != "" {
				s.t.Errorf("%s: saw %q, and got %v", kind, v.seen, v.err)
			}
		}
	})
}

func TestPicturesAreSharedAndHungGuestsHoldUpNoOther(t *testing.T) {
	scene(t, func(s *site) {
		look := func(seat string) {
			if png, err := s.Picture(context.Background(), reconcile.Target{Seat: seat}); string(png) != seat {
				s.t.Errorf("%s: got %q, %v", seat, png, err)
			}
		}
		var hung, wall sync.WaitGroup
		defer hung.Wait()
		for i := range briskCalls {
			hung.Go(func() { look(fmt.Sprint("hung", i)) })
		}
		synctest.Wait()
		began := time.Now()
		for i := range 1000 {
			wall.Go(func() { look(fmt.Sprint(i % 10)) })
		}
		wall.Wait()
		same(s.t, "they waited for a camera, but not long", time.Since(began).Round(slowCall), slowCall)
		same(s.t, "screenshots for 1,000 viewers of 10 machines", s.shots, briskCalls+10)
		pass(pictureLife)
		look("0")
		same(s.t, "screenshots once they are old", s.shots, briskCalls+11)
	})
}

func TestANameGivenToAnotherDomainEndsItsVisitsAndKeepsNoScrollback(t *testing.T) {
	scene(t, func(s *site) {
		before := s.visit("ada", Serial)
		s.print("private")
		s.become(reconcile.StateStopped, 0)
		waiting := s.visit("ada", Screen)
		s.with(func() { s.generation = "2" })
		s.become(reconcile.StateReady, 2)
		same(s.t, "the visits ended", before.ended && waiting.ended, true)
		after := s.visit("bob", Serial)
		s.print("login: ")
		same(s.t, "what they saw", []string{before.seen, after.seen}, []string{"private", "login: "})
	})
}

func TestAHallOpensItsScreensAFewAtATime(t *testing.T) {
	scene(t, func(s *site) {
		s.delay = slowCall / 4
		for i := range 200 {
			s.visit(fmt.Sprint(i), Screen)
		}
		s.with(func() { same(s.t, "logins under way", s.openings, briskCalls) })
		pass(time.Minute)
		same(s.t, "screens opened", len(s.guests), 200)
	})
}

func TestHungGuestsTakeOnlySoManyOfAHostsWorkers(t *testing.T) {
	scene(t, func(s *site) {
		var wall sync.WaitGroup
		defer wall.Wait()
		for i := range 48 {
			wall.Go(func() { _, _ = s.Picture(context.Background(), reconcile.Target{Seat: fmt.Sprint("hung", i)}) })
		}
		pass(20 * time.Second)
		s.with(func() { same(s.t, "screenshots under way", s.shots, mostCalls) })
	})
}

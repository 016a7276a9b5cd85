// Command serve is the load of scripts/bench-serve. Its arguments are the hosts' URIs.
//
// Every student keeps their page open with its websocket, and loads it again every 10 s; in the
// small crowd every half second, to give enough samples. In both crowds one button is pressed every
// 3 s, so that any growth in calls to libvirt is due to the viewers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	few        = 10
	pressEvery = 3 * time.Second
	// stampede is how many students ask for something in the same instant.
	stampede = 100
)

// adminRoutes are timed as an admin, after the student's own.
var adminRoutes = []string{
	"/labs/lab0", "/admin", "/admin/reports", "/api/labs/lab0", "/api/labs/lab0/events", "/api/admin/hosts", "/api/admin/problems",
	"/api/admin/queue", "/api/admin/week", "/api/admin/report", "/metrics", "/healthz", "/openapi.json",
}

func main() {
	s := &site{}
	flag.StringVar(&s.vclab, "vclab", "vclab", "the binary")
	flag.StringVar(&s.dir, "dir", ".", "where to keep lab.toml and the state")
	students := flag.Int("students", 1000, "the size of the large site and crowd")
	span := flag.Duration("span", time.Minute, "how long each crowd stays, up to 2m")
	flag.Parse()
	log.SetFlags(0)
	// A thousand browsers do not share one garbage collector, so its pauses are kept out of their times.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(2 << 30)
	if *students < 2*stampede || *span > few*4*pressEvery {
		log.Fatalf("-students must be at least %d, and -span at most 2m", 2*stampede)
	}
	for i, uri := range flag.Args() {
		if err := s.addHost(fmt.Sprint("h", i+1), uri); err != nil {
			log.Fatal(err)
		}
	}
	if err := errors.Join(s.measure(few, 0), s.measure(*students, *span)); err != nil {
		log.Fatal(err)
	}
}

// measure times the routes on a site of that size, and then the crowds if they have a span.
func (s *site) measure(seats int, span time.Duration) error {
	if err := s.grow(seats); err != nil {
		return err
	}
	if err := s.serve(); err != nil {
		return err
	}
	defer s.stop()
	students, admin, err := s.signIn(seats)
	if err != nil {
		return err
	}
	if err := timeRoutes(students, admin); err != nil || span == 0 {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nPAGES OPEN\tLOADS\tMEDIAN\t99TH\tPRESSES\tMEDIAN\tLIBVIRT CALLS\tPROCESSOR\tPEAK MEMORY\tLOAD AVERAGE")
	small, err := s.crowd(out, students[:few], students[:few], 500*time.Millisecond, span)
	if err != nil {
		return err
	}
	large, err := s.crowd(out, students, students[few:2*few], 10*time.Second, span)
	if err != nil {
		return err
	}
	out.Flush()
	fmt.Printf("\nThe 99th percentile with %d pages open is %.1fx that with %d (target 3x).\n", seats, float64(large)/float64(small), few)
	return rush(students[seats-stampede:])
}

func timeRoutes(students []*browser, admin *browser) error {
	seats, student := len(students), students[0]
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer out.Flush()
	fmt.Fprintf(out, "\nROUTE, %d SEATS\tMEDIAN\tWORST\n", seats)
	routes := []string{"/", "/api/me", student.seat, student.seat + "/events"}
	for i, path := range append(routes, adminRoutes...) {
		who, times := student, samples{}
		if i >= len(routes) {
			who = admin
		}
		for range 30 {
			if err := times.time(func() error { _, err := who.do("GET", path, ""); return err }); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", path, times.at(.5), times.at(1))
	}
	var books, cancels samples
	// One seat may ask only so often.
	for _, student := range students[len(students)-few:] {
		var id int64
		if err := books.time(func() (err error) { id, err = student.book(0); return err }); err != nil {
			return err
		}
		if err := cancels.time(func() error { return student.cancel(id) }); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "book\t%s\t%s\ncancel\t%s\t%s\n", books.at(.5), books.at(1), cancels.at(.5), cancels.at(1))
	return nil
}

// crowd prints a row, and returns the 99th percentile of a page load.
func (s *site) crowd(out *tabwriter.Writer, viewers, pressers []*browser, reloadEvery, span time.Duration) (time.Duration, error) {
	s.settle()
	before, err := s.usage()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), span)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var loads, presses samples
	for i, b := range viewers {
		group.Go(func() error {
			// They come in over two seconds, and their reloads are spread evenly after that.
			share := float64(i) / float64(len(viewers))
			time.Sleep(time.Duration(share * float64(2*time.Second)))
			return b.watch(ctx, 2*time.Second+time.Duration(share*float64(reloadEvery-2*time.Second)), reloadEvery, &loads)
		})
	}
	group.Go(func() error { return press(ctx, pressers, int(span/pressEvery), &presses) })
	if err := group.Wait(); err != nil {
		return 0, err
	}
	s.settle()
	after, err := s.usage()
	var busy float64
	if text, err := os.ReadFile("/proc/loadavg"); err == nil {
		_, _ = fmt.Sscan(string(text), &busy)
	}
	fmt.Fprintf(out, "%d\t%d\t%s\t%s\t%d\t%s\t%d\t%.1f s\t%d MiB\t%.1f\n", len(viewers), len(loads.all), loads.at(.5), loads.at(.99),
		len(presses.all), presses.at(.5), after.calls-before.calls, (after.processor - before.processor).Seconds(), after.peakMiB, busy)
	return loads.at(.99), err
}

// press has one student after another reset their machine, start it, book a time and stop it.
func press(ctx context.Context, students []*browser, presses int, times *samples) error {
	tick := time.NewTicker(pressEvery)
	defer tick.Stop()
	for n := 0; n < presses && ctx.Err() == nil; n++ {
		b, verb := students[n/4], []string{"reset", "start", "book", "stop"}[n%4]
		err := times.time(func() (err error) {
			if verb == "book" {
				_, err = b.book(n)
			} else {
				_, err = b.do("POST", b.seat+"/"+verb, "")
			}
			return err
		})
		if err != nil {
			return err
		}
		<-tick.C
	}
	return nil
}

// rush has a whole class press at once.
func rush(students []*browser) error {
	for _, verb := range []string{"book", "reset"} {
		var group errgroup.Group
		var times samples
		for i, b := range students {
			group.Go(func() error {
				return times.time(func() (err error) {
					if verb == "book" {
						_, err = b.book(i)
					} else {
						_, err = b.do("POST", b.seat+"/"+verb, "")
					}
					return err
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf("%d students %s at once: the last is answered after %s.\n", len(students), verb, times.at(1))
	}
	return nil
}

type samples struct {
	mu  sync.Mutex
	all []time.Duration
}

func (s *samples) time(f func() error) error {
	began := time.Now()
	err := f()
	took := time.Since(began)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, took)
	return err
}

// at returns a quantile, once all have been taken.
func (s *samples) at(q float64) time.Duration {
	slices.Sort(s.all)
	return s.all[int(q*float64(len(s.all)-1))].Round(10 * time.Microsecond)
}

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
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"vclab/internal/reconcile"
	"vclab/scripts/bench.d/served"
)

const (
	few        = 10
	pressEvery = 3 * time.Second
	// stampede is how many students ask for something in the same instant.
	stampede = 100
)

func main() {
	s := &site{}
	flag.StringVar(&s.Vclab, "vclab", "vclab", "the binary")
	flag.StringVar(&s.Dir, "dir", ".", "where to keep lab.toml and the state")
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
	if err := s.Serve(); err != nil {
		return err
	}
	defer s.Stop()
	s.settle()
	who := make([]reconcile.Target, seats)
	for i := range who {
		who[i] = seatOf(i)
	}
	students, admin, err := s.SignIn(who)
	if err != nil {
		return err
	}
	timings, err := served.TimeRoutes(students[0], admin, students[len(students)-few:])
	if err != nil {
		return err
	}
	fmt.Printf("\nMedians with %d seats:\n", seats)
	for _, t := range timings {
		fmt.Printf("%10s  %s\n", t.Took, t.Route)
	}
	if span == 0 {
		return nil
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

// crowd prints a row, and returns the 99th percentile of a page load.
func (s *site) crowd(out *tabwriter.Writer, viewers, pressers []*served.Browser, reloadEvery, span time.Duration) (time.Duration, error) {
	s.settle()
	calls := s.calls.Load()
	before, err := s.Usage()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), span)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var loads, presses served.Samples
	for i, b := range viewers {
		group.Go(func() error {
			// They come in over two seconds, and their reloads are spread evenly after that.
			share := float64(i) / float64(len(viewers))
			time.Sleep(time.Duration(share * float64(2*time.Second)))
			return b.Watch(ctx, 2*time.Second+time.Duration(share*float64(reloadEvery-2*time.Second)), reloadEvery, &loads)
		})
	}
	group.Go(func() error { return press(ctx, pressers, int(span/pressEvery), &presses) })
	if err := group.Wait(); err != nil {
		return 0, err
	}
	s.settle()
	after, err := s.Usage()
	var busy float64
	if text, err := os.ReadFile("/proc/loadavg"); err == nil {
		_, _ = fmt.Sscan(string(text), &busy)
	}
	fmt.Fprintf(out, "%d\t%d\t%s\t%s\t%d\t%s\t%d\t%.1f s\t%d MiB\t%.1f\n", len(viewers), loads.Len(), loads.At(.5), loads.At(.99),
		presses.Len(), presses.At(.5), s.calls.Load()-calls, (after.Processor - before.Processor).Seconds(), after.PeakMiB, busy)
	return loads.At(.99), err
}

// press has one student after another reset their machine, start it, book a time and stop it.
func press(ctx context.Context, students []*served.Browser, presses int, times *served.Samples) error {
	tick := time.NewTicker(pressEvery)
	defer tick.Stop()
	for n := 0; n < presses && ctx.Err() == nil; n++ {
		b, verb := students[n/4], []string{"reset", "start", "book", "stop"}[n%4]
		err := times.Time(func() (err error) {
			if verb == "book" {
				_, err = b.Book(n)
			} else {
				_, err = b.Do("POST", b.Path+"/"+verb, "")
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
func rush(students []*served.Browser) error {
	for _, verb := range []string{"book", "reset"} {
		var group errgroup.Group
		var times served.Samples
		for i, b := range students {
			group.Go(func() error {
				return times.Time(func() (err error) {
					if verb == "book" {
						_, err = b.Book(i)
					} else {
						_, err = b.Do("POST", b.Path+"/"+verb, "")
					}
					return err
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf("%d students %s at once: the last is answered after %s.\n", len(students), verb, times.At(1))
	}
	return nil
}

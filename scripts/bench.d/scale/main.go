// Command scale is the work of scripts/bench-scale. Its arguments name the shapes to measure; the default is all.
//
// Each site is first built by the real controller on hosts in memory. It is then copied into
// libvirt's test driver, behind one libvirtd a host, and vclab recover makes its ledger.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"

	"vclab/scripts/bench.d/served"
)

var (
	vclab   = flag.String("vclab", "vclab", "the binary")
	work    = flag.String("dir", ".", "where to keep the sites")
	rounds  = flag.Int("rounds", 5, "how often to time status, apply and the peer")
	hold    = flag.Bool("hold", false, "only set the first shape up, and keep it until interrupted")
	profile = flag.String("profile", "", "write a processor profile of the work in memory to this `file`")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := measureAll(); err != nil {
		log.Fatal(err)
	}
}

func measureAll() error {
	if *profile != "" {
		f, err := os.Create(*profile)
		if err = cmp.Or(err, pprof.StartCPUProfile(f)); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var columns []*column
	for _, s := range shapes {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		c := &column{shape: s.name, samples: map[row][]sample{}}
		if err := measure(s, filepath.Join(*work, s.name), c); err != nil || *hold {
			return err
		}
		columns = append(columns, c)
	}
	if len(columns) < flag.NArg() {
		return fmt.Errorf("the shapes are %v", shapes)
	}
	printTable(os.Stdout, columns)
	return nil
}

func measure(s shape, dir string, t *column) error {
	defer os.RemoveAll(dir)
	if err := cmp.Or(os.Mkdir(dir, 0o700), s.write(dir)); err != nil {
		return err
	}
	sim, err := simulate(s, dir)
	if err != nil {
		return err
	}
	defer sim.Store.Close()
	if err := t.time(inMemory, "apply, from nothing", func() error { return sim.apply() }); err != nil {
		return err
	}
	if !s.simulated {
		c := &campus{shape: s, Site: served.Site{Vclab: *vclab, Dir: dir}, column: t}
		if err := c.measure(sim); err != nil || *hold || s.weeks > 0 {
			return err
		}
	}
	return sim.timeWork(t)
}

func (c *campus) measure(sim *simulation) (err error) {
	c.daemons, err = startDaemons(c.Dir, c.hosts)
	defer c.daemons.stop()
	steps := []func() error{
		func() error { return c.daemons.each(func(d *daemon) error { return d.fill(sim.hosts[d.name]) }) },
		func() error { return c.time(1, verb{line: "recover --yes"}) },
		func() error { return answer(c.State(), c.daemons, sim.Store) },
		func() error { return age(c.State(), c.weeks) },
		func() error { _, err := c.run(verb{line: "apply"}); return err },
	}
	if *hold {
		steps = append(steps, c.wait)
	} else {
		steps = append(steps, func() error { return c.timeVerbs(*rounds) }, c.timePages, func() error { return c.time(1, timedOnce...) })
	}
	for _, step := range steps {
		if err == nil {
			err = step()
		}
	}
	return err
}

func (c *campus) wait() error {
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt)
	log.Printf("Ready: %s", c.Command("status"))
	<-interrupt
	return nil
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"text/tabwriter"
	"time"

	"vclab/scripts/bench.d/served"
)

type section string

const (
	commands section = "COMMAND, ON LIBVIRTD"
	routes   section = "ROUTE, ON LIBVIRTD"
	inMemory section = "IN MEMORY"

	peerRow = "virsh (the peer)"
)

type sample struct {
	took    time.Duration
	peakMiB int
}

type row struct {
	section section
	name    string
}

// column is all that was measured on one shape.
type column struct {
	shape   string
	rows    []row
	samples map[row][]sample
}

func (c *column) add(s section, name string, one sample) {
	r := row{s, name}
	if c.samples[r] == nil {
		c.rows = append(c.rows, r)
		log.Printf("%s: %s: %s", c.shape, name, one)
	}
	c.samples[r] = append(c.samples[r], one)
}

func (c *column) time(s section, name string, do func() error) error {
	var err error
	if s == inMemory {
		debug.FreeOSMemory()
		const resetPeak = "5"
		if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
			return err
		}
	}
	began := time.Now()
	pprof.Do(context.Background(), pprof.Labels("step", name), func(context.Context) { err = do() })
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	one := sample{took: time.Since(began)}
	if s == inMemory {
		one.peakMiB, err = served.PeakMiB(os.Getpid())
	}
	c.add(s, name, one)
	return err
}

// summary is the median time, with the highest memory.
func (c *column) summary(r row) (s sample) {
	all := slices.SortedFunc(slices.Values(c.samples[r]), func(a, b sample) int { return cmp.Compare(a.took, b.took) })
	for _, one := range all {
		s = sample{all[len(all)/2].took, max(s.peakMiB, one.peakMiB)}
	}
	return s
}

func (s sample) String() string {
	switch {
	case s.took == 0:
		return ""
	case s.peakMiB > 0:
		return fmt.Sprintf("%.2f s, %d MiB", s.took.Seconds(), s.peakMiB)
	case s.took < time.Second/10:
		return fmt.Sprintf("%.1f ms", 1000*s.took.Seconds())
	}
	return fmt.Sprintf("%.2f s", s.took.Seconds())
}

func printTable(w io.Writer, columns []*column) {
	for _, s := range []section{commands, routes, inMemory} {
		var rows []row
		var filled []*column
		for _, c := range columns {
			for _, r := range c.rows {
				if r.section == s && !slices.Contains(filled, c) {
					filled = append(filled, c)
				}
				if r.section == s && !slices.Contains(rows, r) {
					rows = append(rows, r)
				}
			}
		}
		out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		line := func(title string, cell func(*column) string) {
			for _, c := range filled {
				title += "\t" + cell(c)
			}
			fmt.Fprintln(out, title)
		}
		line("\n"+string(s), func(c *column) string { return c.shape })
		for _, r := range rows {
			line(r.name, func(c *column) string { return c.summary(r).String() })
		}
		for _, v := range headline {
			if s == commands {
				line("the peer's time over that of "+v.line, func(c *column) string {
					return fmt.Sprintf("%.1fx", float64(c.summary(row{s, peerRow}).took)/float64(c.summary(row{s, v.line}).took))
				})
			}
		}
		out.Flush()
	}
}

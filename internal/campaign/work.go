package campaign

import (
	"slices"
	"strconv"
	"strings"
)

// work is the command that a fault interrupts, and what the term allows because of it.
type work struct {
	args []string
	// near are the hosts that it involves, if it is not all of them.
	near []int
	// moves and resets are prefixes of the machines that may change their host, or their disk.
	moves, resets []string
	purges        bool
	// again is set if an admin would repeat it until it succeeds.
	again bool
}

func (w work) String() string { return strings.Join(w.args, " ") }

// kind is the same for work that takes about as long.
func (w work) kind() string { return w.args[0] }

func among(prefixes []string, machine string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(machine, p) })
}

// everybody is the prefix of every machine.
var everybody = []string{""}

const studio = "studio/1"

// works may be repeated, to make one more likely.
var works = []func(*Campaign) work{
	(*Campaign).ringBell, (*Campaign).ringBell, (*Campaign).addOrDrop, (*Campaign).addOrDrop,
	(*Campaign).move, (*Campaign).move, (*Campaign).move, (*Campaign).drain,
	(*Campaign).reset, (*Campaign).reset, (*Campaign).stopOrStart, (*Campaign).purge,
}

func (c *Campaign) chooseWork() work {
	// The draw is made even if it is not used, so that what follows depends on the seed alone.
	chosen := pick(c, works)
	if host := c.drained; host != 0 {
		c.drained = 0
		return work{args: []string{"host", "restore", hostName(host)}, moves: everybody, again: true}
	}
	return chosen(c)
}

func pick[T any](c *Campaign, from []T) T { return from[c.random.IntN(len(from))] }

func hostName(host int) string { return "h" + strconv.Itoa(host) }

// ringBell has cron resume the class, or save it.
func (c *Campaign) ringBell() work {
	c.inSession = !c.inSession
	return work{args: []string{"apply", "--quiet"}}
}

func (c *Campaign) addOrDrop() work {
	id := pick(c, people)
	switch i := slices.Index(c.enrolled, id); {
	case i >= 0 && len(c.enrolled) > 1:
		c.enrolled = slices.Delete(c.enrolled, i, i+1)
	// A student whose old pod is on a full host would rightly be held.
	case i < 0 && c.last.promised(c.homes["class-"+id+"-main"]) < hostMiB:
		c.enrolled = append(c.enrolled, id)
	default:
		return c.ringBell()
	}
	return work{args: []string{"apply"}}
}

// choosePod returns a pod, the prefix of its machines and its host.
func (c *Campaign) choosePod() (pod string, machines []string, host int) {
	if c.random.IntN(2) == 0 {
		return studio, []string{"studio-"}, c.homes["studio-1-router"]
	}
	id := pick(c, c.enrolled)
	return "class/" + id, []string{"class-" + id}, c.homes["class-"+id+"-main"]
}

func (c *Campaign) move() work {
	pod, machines, from := c.choosePod()
	to := (from+c.random.IntN(len(hosts)-1))%len(hosts) + 1
	return work{args: []string{"move", pod, hostName(to)}, near: []int{from, to}, moves: machines}
}

func (c *Campaign) drain() work {
	// Somebody else's domain keeps h1 from ever being empty.
	c.drained = pick(c, hosts[1:])
	return work{args: []string{"host", "drain", hostName(c.drained)}, moves: everybody}
}

func (c *Campaign) reset() work {
	pod, machines, host := c.choosePod()
	return work{args: []string{"reset", pod}, near: []int{host}, resets: machines}
}

func (c *Campaign) stopOrStart() work {
	near := []int{c.homes["studio-1-router"]}
	if c.stopped = !c.stopped; c.stopped {
		return work{args: []string{"stop", studio, pick(c, []string{"--save", "--force"})}, near: near}
	}
	return work{args: []string{"start", studio}, near: near, again: true}
}

func (c *Campaign) purge() work {
	return work{args: []string{"purge", "--older-than", "0", "--yes"}, purges: true}
}

// due returns each machine that the site should have, and whether it must be running.
func (c *Campaign) due() map[string]bool {
	due := map[string]bool{"studio-1-router": !c.stopped, "studio-1-client": !c.stopped}
	for _, id := range c.enrolled {
		due["class-"+id+"-main"] = c.inSession
	}
	return due
}

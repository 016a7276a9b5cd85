package control

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// station is a host while a run lasts. Each has its own gates and observations,
// so that no host waits for another.
type station struct {
	Host
	name string
	spec lab.Host
	// workshop orders the making of disks, definitions and networks.
	workshop gate
	pacer    pacer
	uploads  singleflight.Group
	// store names the first of the hosts that have its pool, if any others do.
	store atomic.Pointer[string]
	// verified has the volumes of images that this run has read back.
	verified sync.Map
	// commanded is what went wrong with its latest sleep or wake command.
	commanded atomic.Pointer[string]
	// copyRate is that of the run's latest large upload, in bytes a second.
	copyRate atomic.Int64

	// The rest belongs to the loop.

	jobs map[string]*job // by pod id
	// ended are jobs whose effects no observation can have seen yet; shown are
	// those that the observation under way will see.
	ended, shown []*job
	looking      bool
	surveying    bool
	wantSurvey   bool
	// wantLook and then awaited are set until an observation that began after a request is in.
	wantLook, awaited bool
	lookedAt          time.Time
	surveyedAt        time.Time
	rousedAt          time.Time
	stopPacing        context.CancelFunc
	// claimed is the marker, from when this run made it until an observation begins.
	claimed string
	// broken is the error of a chore. It puts the host in doubt for the rest of the run.
	broken error
}

// sighting corrects an observation by what the run itself knows.
func (s *station) sighting(h inventory.Host) inventory.Host {
	if s.broken != nil {
		return inventory.Host{Name: s.name, Problem: s.broken.Error()}
	}
	if s.claimed != "" && h.Answered && !h.Pool.Has(s.claimed) {
		h.Pool.Volumes = append(slices.Clone(h.Pool.Volumes), inventory.Volume{Name: s.claimed})
		slices.SortFunc(h.Pool.Volumes, func(a, b inventory.Volume) int { return cmp.Compare(a.Name, b.Name) })
	}
	return h
}

// workshopSlots leaves the host's connection room for starting guests.
const workshopSlots = 2

func newStation(spec lab.Host, h Host) *station {
	return &station{Host: h, name: spec.Name, spec: spec, workshop: gate{slots: workshopSlots}, pacer: pacer{gate{slots: minSetups}, gate{slots: 1}}, jobs: map[string]*job{}}
}

// shared is what all the jobs of a run have in common.
type shared struct {
	*Controller
	site  string
	meter meter
	// hosts does not change once the run has begun.
	hosts map[string]*station

	// writing has a gate for each file that is being copied to a shared store.
	writing sync.Map

	addressesMu sync.Mutex
	// answering are the hosts that have answered; addresses, those of the ones asked so far.
	answering map[string]*station
	addresses map[string][]netip.Addr
	// allAddresses merges them, for every pod to share.
	allAddresses []netip.Addr
}

func (s *shared) event(p *reconcile.Pod, kind store.Kind, machine, detail string) store.Event {
	e := store.Event{At: s.Now(), Kind: kind, Target: p.Target(), Host: p.Host, Detail: detail}
	e.Machine = machine
	s.Log.Info().Stringer("target", e.Target).Str("host", e.Host).Msg(strings.TrimSpace(string(kind) + " " + detail))
	return e
}

// hostAddresses returns the addresses of the site's hosts, which no seat may
// reach even if they are public. Only those of home are indispensable.
func (s *shared) hostAddresses(ctx context.Context, home *station) ([]netip.Addr, error) {
	s.addressesMu.Lock()
	defer s.addressesMu.Unlock()
	var asked []*station
	for name, st := range s.answering {
		if _, ok := s.addresses[name]; !ok {
			asked = append(asked, st)
		}
	}
	found, errs := make([][]netip.Addr, len(asked)), make([]error, len(asked))
	var wg sync.WaitGroup
	for i, st := range asked {
		wg.Go(func() { found[i], errs[i] = st.Addresses(ctx) })
	}
	wg.Wait()
	for i, st := range asked {
		if errs[i] == nil {
			s.addresses[st.name], s.allAddresses = found[i], nil
		} else if st == home {
			return nil, errs[i]
		}
	}
	if s.allAddresses == nil {
		all := slices.Concat(slices.Collect(maps.Values(s.addresses))...)
		slices.SortFunc(all, netip.Addr.Compare)
		s.allAddresses = slices.Clip(slices.Compact(all))
	}
	return s.allAddresses, nil
}

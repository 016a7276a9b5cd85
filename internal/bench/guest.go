package bench

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"vclab/hypervisor"
	"vclab/inventory"
)

// LeastMemory holds a kernel, and this program twice while it is unpacked.
const LeastMemory = 192 * inventory.MiB

const kernelSuffix, initrdSuffix = ".kernel", ".initrd"

// Guest is a throwaway guest: one processor, no disk and no network card.
type Guest struct {
	Memory inventory.Bytes
	// Time is for the two threads, and Rounds the number of pauses and of saves.
	Time   time.Duration
	Rounds int
	Kernel Kernel
	// Progress is told what is under way.
	Progress func(string)
}

// GuestCosts is what it takes to stop a guest and to set it going again. Times are medians, as the controller sees them.
type GuestCosts struct {
	Host   string          `json:"host"`
	Accel  string          `json:"accel"`
	Memory inventory.Bytes `json:"memory_bytes"`
	Kernel string          `json:"kernel_file"`
	Rounds int             `json:"rounds"`

	Pause        float64    `json:"pause_ns"`
	PauseRange   [2]float64 `json:"pause_range_ns"`
	Resume       float64    `json:"resume_ns"`
	ResumeRange  [2]float64 `json:"resume_range_ns"`
	Save         float64    `json:"save_ns"`
	SaveRange    [2]float64 `json:"save_range_ns"`
	Restore      float64    `json:"restore_ns"`
	RestoreRange [2]float64 `json:"restore_range_ns"`
}

// Swap is what it costs to hand the guest's room to another of its size.
func (c GuestCosts) Swap() float64 { return c.Save + c.Restore }

// ErrLeftBehind means that the guest may still be on its host.
var ErrLeftBehind = errors.New("the throwaway guest could not be removed")

// Demand is the room that the guest takes. Storage is for its saved memory and its two files.
func (g Guest) Demand() inventory.Resources {
	const program = 64 * inventory.MiB
	return inventory.Resources{CPUs: 1, Memory: g.Memory, Disk: g.Memory + program + inventory.Bytes(len(g.Kernel.data))}
}

// Run boots the guest on a host, measures, and removes it, even if ctx ends.
// With ErrLeftBehind, the result is sound if its Guest is set.
func (g Guest) Run(ctx context.Context, config hypervisor.Config, facts inventory.Facts) (Result, error) {
	if runtime.GOARCH != "amd64" {
		return Result{}, fmt.Errorf("the guest is x86-64 and runs this very program, which is built for %s; use an amd64 controller", runtime.GOARCH)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, longestRun, fmt.Errorf("the benchmark did not end within %s", longestRun))
	defer cancel()
	config.Site = newRunName(time.Now())
	v := visit{Guest: g, host: hypervisor.New(config), name: config.Site, uuid: uuid.NewString()}
	r, err := v.measure(ctx, facts)
	v.host.Close()
	if err != nil {
		r, err = Result{}, fmt.Errorf("on %s: %w", config.Name, cmp.Or(context.Cause(ctx), err))
	} else {
		r.Guest.Host, r.Guest.Accel = config.Name, config.Accel
	}

	g.Progress("removing the guest")
	tidying, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer stop()
	if left := remove(tidying, config, v.name); left != nil {
		err = errors.Join(err, fmt.Errorf("%w: %w\nvclab bench switch --host %s removes %s when it next runs", ErrLeftBehind, left, config.Name, v.name))
	}
	return r, err
}

// visit is a guest on its host.
type visit struct {
	Guest
	host       *hypervisor.Host
	name, uuid string
}

func (v visit) measure(ctx context.Context, facts inventory.Facts) (Result, error) {
	v.Progress("sending the guest")
	if err := v.create(ctx, facts); err != nil {
		return Result{}, err
	}
	v.Progress("timing two threads in the guest")
	r, err := v.boot(ctx)
	if err != nil {
		return Result{}, err
	}
	c := &GuestCosts{Memory: v.Memory, Kernel: v.Kernel.Path, Rounds: v.Rounds}
	pauses, resumes, err := v.cycle(ctx, "pause", v.host.Pause)
	if err != nil {
		return Result{}, err
	}
	saves, restores, err := v.cycle(ctx, "save", v.host.Save)
	if err != nil {
		return Result{}, err
	}
	c.Pause, c.PauseRange = spread(pauses)
	c.Resume, c.ResumeRange = spread(resumes)
	c.Save, c.SaveRange = spread(saves)
	c.Restore, c.RestoreRange = spread(restores)
	r.Guest = c
	return r, nil
}

func spread(values []float64) (float64, [2]float64) {
	return median(values), [2]float64{slices.Min(values), slices.Max(values)}
}

func (v visit) create(ctx context.Context, facts inventory.Facts) error {
	archive, err := initramfs()
	if err != nil {
		return err
	}
	m := hypervisor.Machine{
		Domain: v.name, UUID: v.uuid, CPUs: 1, Memory: v.Memory,
		Stamp:       inventory.Stamp{Version: inventory.StampVersion, Site: v.name, UUID: v.uuid},
		MachineType: inventory.Common(facts.MachineTypes, nil), CPUModel: inventory.Common(facts.CPUModels, nil),
		Kernel: v.name + kernelSuffix, Initrd: v.name + initrdSuffix,
		// The kernel hands init the settings that it does not know. Only a panic may interrupt the reply.
		Cmdline: fmt.Sprintf("console=ttyS0 loglevel=1 panic=0 LD_LIBRARY_PATH=%s %s=%s", libraryDir, initVariable, v.options().encode()),
	}
	if err := v.host.PutSeed(ctx, m.Kernel, v.Kernel.data); err != nil {
		return fmt.Errorf("send the kernel: %w", err)
	}
	if err := v.host.PutSeed(ctx, m.Initrd, archive); err != nil {
		return fmt.Errorf("send the program: %w", err)
	}
	// Cut short, it could take effect after the tidying up.
	if err := v.host.Define(context.WithoutCancel(ctx), m); err != nil {
		return fmt.Errorf("define the guest: %w", err)
	}
	return ctx.Err()
}

func (v visit) options() Options { return Options{CPU: AnyCPU, Time: v.Time} }

// boot starts the guest and waits for its reply.
func (v visit) boot(ctx context.Context) (Result, error) {
	b, err := v.host.Start(context.WithoutCancel(ctx), v.uuid, hypervisor.Probe{})
	if err != nil {
		return Result{}, fmt.Errorf("start the guest: %w", err)
	}
	b.Close()
	console, err := v.host.Console(ctx, v.uuid, true)
	if err != nil {
		return Result{}, fmt.Errorf("open the guest's console: %w", err)
	}
	defer console.Close()
	if err := b.Go(ctx); err != nil {
		return Result{}, fmt.Errorf("start the guest: %w", err)
	}
	// An emulated guest is slow to fill its memory.
	limit := v.options().patience() + time.Duration(v.Memory/inventory.GiB)*time.Minute
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { console.Close() })()
	r, err := awaitReply(console)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("after %s, %w", limit, err)
	}
	return r, err
}

func awaitReply(console io.Reader) (Result, error) {
	const remedy = "try more --memory, or another --kernel"
	last := "nothing"
	lines := bufio.NewScanner(console)
	for lines.Scan() {
		text := strings.TrimSpace(lines.Text())
		if figures, ok := strings.CutPrefix(text, replyMark); ok {
			return parseReply([]byte(figures))
		}
		if _, why, ok := strings.Cut(text, "Kernel panic - not syncing: "); ok {
			return Result{}, fmt.Errorf("the guest's kernel panicked (%.200s); %s", why, remedy)
		}
		if text != "" {
			last = fmt.Sprintf("%.200q last", text)
		}
	}
	if err := lines.Err(); err != nil {
		return Result{}, fmt.Errorf("read the guest's console: %w", err)
	}
	return Result{}, fmt.Errorf("the guest gave no figures, and printed %s; %s", last, remedy)
}

// cycle times one way of stopping the guest, and the way back.
func (v visit) cycle(ctx context.Context, verb string, stop func(context.Context, string) error) (stops, starts []float64, err error) {
	for i := range v.Rounds {
		v.Progress(fmt.Sprintf("timing a %s, %d of %d", verb, i+1, v.Rounds))
		began := time.Now()
		if err := stop(ctx, v.uuid); err != nil {
			return nil, nil, fmt.Errorf("%s the guest: %w", verb, err)
		}
		stopped := time.Now()
		if _, err := v.host.Resume(ctx, v.uuid); err != nil {
			return nil, nil, fmt.Errorf("resume the guest after a %s: %w", verb, err)
		}
		stops, starts = append(stops, float64(stopped.Sub(began))), append(starts, float64(time.Since(stopped)))
	}
	return stops, starts, nil
}

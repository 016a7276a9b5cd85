package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"vclab/hypervisor"
	"vclab/internal/guest"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/seed"
	"vclab/inventory"
)

// washroom is a host on which a throw-away copy of a machine is booted and cleaned. Its domain is stamped as
// another site's, since one of this site's that the ledger lacks would mean that the ledger is an old backup.
type washroom struct {
	Host
	site, name string
}

// A site has one capture at a time, so the names are fixed, and whoever comes next can clear them.
func captureSite(site string) string         { return site + ".capture" }
func captureDomain(site string) string       { return "vclab-capture-" + site }
func captureVolume(site, part string) string { return "vclab." + site + ".capture.work." + part }
func captureUUID(site string) string {
	return uuid.NewSHA1(uuid.Nil, []byte(captureDomain(site))).String()
}

const (
	// fineCluster is a file system's block. QEMU ignores the trim of part of a cluster, which would leave its content in place.
	fineCluster = 4 * inventory.KiB
	// agentWithin is the least time that the copy has to boot: with no network, it may first wait for one.
	agentWithin = 5 * time.Minute
	cleanWithin = 20 * time.Minute
)

func (c *Controller) washroom(site lab.Site, host string) (washroom, error) {
	h, known := site.Host(host)
	if !known {
		return washroom{}, fmt.Errorf("there is no host %q", host)
	}
	config := c.Config(site, h)
	config.Site = captureSite(site.Name)
	return washroom{c.Dial(config), site.Name, host}, nil
}

// clean returns a volume with no base that holds the machine's Still, generalised.
func (w washroom) clean(ctx context.Context, p *reconcile.Pod, m *reconcile.Machine, progress func(string)) (string, error) {
	twin := w.describe(p, m)
	if err := w.furnish(ctx, twin, m); err != nil {
		return "", err
	}
	progress("booting the copy, with no network")
	err := w.boot(ctx, twin.UUID, max(m.Ready.Timeout, agentWithin))
	if err == nil {
		progress("cleaning the copy")
		err = w.generalise(ctx, twin.UUID, p.User)
	}
	if err != nil {
		return "", errors.Join(err, errors.New("if you have generalised it yourself, as with sysprep, say so with --generalised"))
	}
	if err := w.Undefine(ctx, twin.UUID); err != nil {
		return "", err
	}
	progress("flattening the copy")
	flat := hypervisor.Overlay{Volume: captureVolume(w.site, "flat"), Size: twin.Disk.Size}
	return flat.Volume, w.Flatten(ctx, twin.Disk.Volume, flat)
}

// describe gives the copy overlays, since another verb may be reading the same Still. It has the data disks too, or it might not boot.
func (w washroom) describe(p *reconcile.Pod, m *reconcile.Machine) hypervisor.Machine {
	twin := definition(w.site, p, m)
	twin.Domain, twin.UUID, twin.NICs, twin.Seed = captureDomain(w.site), captureUUID(w.site), nil, captureVolume(w.site, "seed")
	twin.Stamp = inventory.Stamp{Version: inventory.StampVersion, Site: captureSite(w.site), UUID: twin.UUID, Lab: p.Lab, Seat: p.Seat, Machine: m.Name}
	if twin.UEFI {
		twin.NVRAM = captureVolume(w.site, "nvram")
	}
	twin.Data = make([]hypervisor.Overlay, len(m.Hardware.Data))
	for _, r := range m.Still.Disks {
		o := hypervisor.Overlay{Size: r.Size, Base: r.Disk, BaseFormat: "qcow2"}
		if i := slices.IndexFunc(m.Hardware.Data, func(d reconcile.DataDisk) bool { return d.Name == r.Data }); i < 0 {
			o.Volume, o.Cluster = captureVolume(w.site, "disk"), fineCluster
			twin.Disk = o
		} else if !m.Hardware.Data[i].Detached {
			o.Volume = captureVolume(w.site, fmt.Sprint("data", i))
			twin.Data[i] = o
		}
	}
	return twin
}

// furnish gives the copy the machine's own seed, so that cloud-init finds nothing new to set up.
func (w washroom) furnish(ctx context.Context, twin hypervisor.Machine, m *reconcile.Machine) error {
	seen, err := w.Observe(ctx, hypervisor.Query{Facts: true})
	if err != nil {
		return err
	}
	const spare = 512 * inventory.MiB
	if need := seen.Pool.Volume(twin.Disk.Base).Allocation + spare; seen.Pool.Available < need {
		return fmt.Errorf("that takes %s, and the pool of %s has %s free", need, w.name, seen.Pool.Available)
	}
	iso, err := w.Seed(ctx, m.Seed, seed.MaxSize)
	if err == nil {
		err = w.PutSeed(ctx, twin.Seed, iso)
	}
	for _, o := range append([]hypervisor.Overlay{twin.Disk}, twin.Data...) {
		if err == nil && o.Volume != "" {
			err = w.CreateDisk(ctx, o)
		}
	}
	if err != nil {
		return err
	}
	return w.Define(ctx, twin)
}

func (w washroom) boot(ctx context.Context, id string, within time.Duration) error {
	boot, err := w.Start(ctx, id, hypervisor.Probe{Agent: true})
	if err != nil {
		return err
	}
	defer boot.Close()
	if err := boot.Go(ctx); err != nil {
		return err
	}
	return guest.New(w, id).Await(ctx, within)
}

func (w washroom) generalise(ctx context.Context, id, user string) error {
	r, err := guest.New(w, id).Exec(ctx, guest.Command{Argv: []string{"/bin/sh", "-c", image.Generalise}, Env: []string{"SEAT_USER=" + user}, Timeout: cleanWithin})
	switch {
	case err != nil || r.OK():
		return err
	case r.TimedOut:
		return fmt.Errorf("that did not end within %s", cleanWithin)
	}
	said := strings.TrimSpace(string(r.Stderr))
	return fmt.Errorf("%s (exit code %d)", guest.Printable(said[strings.LastIndexByte(said, '\n')+1:]), r.Exit)
}

// clear removes the domain, and then the volumes.
func (w washroom) clear(ctx context.Context) error {
	err := w.Undefine(ctx, captureUUID(w.site))
	var seen inventory.Host
	if err == nil {
		seen, err = w.Observe(ctx, hypervisor.Query{Facts: true})
	}
	for _, v := range seen.Pool.Volumes {
		if err == nil && strings.HasPrefix(v.Name, captureVolume(w.site, "")) {
			err = w.DeleteVolume(ctx, v.Name)
		}
	}
	if err != nil {
		return fmt.Errorf("the capture's working copy on %s is left for the next apply to remove: %w", w.name, err)
	}
	return nil
}

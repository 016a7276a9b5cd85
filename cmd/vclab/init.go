package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/shirou/gopsutil/v3/host"
	"github.com/spf13/cobra"

	"vclab/hypervisor"
	"vclab/inventory"
)

type initOptions struct{ uri, image string }

func (a *app) initCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a starter lab.toml for the local host",
		Long:    "Ask the local libvirt what it has, and write a starter lab.toml to suit. An existing file is never replaced.",
		Example: "  vclab init --image debian-12-genericcloud-amd64.qcow2\n  vclab init --uri qemu+ssh://vclab@kvm1.example.edu/system",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.initialise(cmd.Context(), o) },
	}
	cmd.Flags().StringVar(&o.uri, "uri", cmp.Or(os.Getenv("LIBVIRT_DEFAULT_URI"), "qemu:///system"), "the host's libvirt `URI`")
	cmd.Flags().StringVar(&o.image, "image", "images/debian-12-genericcloud-amd64.qcow2", "the disk image's `file`, relative to lab.toml")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "never ask for confirmation")
	return cmd
}

func (a *app) initialise(ctx context.Context, o initOptions) error {
	if err := hypervisor.CheckURI(o.uri); err != nil {
		return err
	}
	config := hypervisor.Config{Name: "local", URI: o.uri, Pool: "default", Deadline: a.deadline}
	seen, problem := survey(ctx, &config)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f, err := os.OpenFile(a.config, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; name another file with -c", a.config)
	}
	if err != nil {
		return err
	}
	_, err = f.WriteString(starter(config, seen.Facts, o.image))
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if problem != nil {
		fmt.Fprintf(a.stderr, "vclab: the host could not be read, so its settings are guesses: %s\n", plain(problem.Error()))
	}
	fmt.Fprintf(a.stdout, "Wrote %s. Set the image's source, then run vclab plan and vclab apply.\n", a.config)
	return nil
}

// survey reads a host, and sets config.Pool to one that it has.
func survey(ctx context.Context, config *hypervisor.Config) (inventory.Host, error) {
	probe := hypervisor.New(*config)
	defer probe.Close()
	pools, err := probe.Pools(ctx)
	if err != nil {
		return inventory.Host{}, err
	}
	if len(pools) > 0 && !slices.Contains(pools, config.Pool) {
		config.Pool = pools[0]
	}
	h := hypervisor.New(*config)
	defer h.Close()
	return h.Observe(ctx, hypervisor.Query{Facts: true})
}

func starter(config hypervisor.Config, facts *inventory.Facts, image string) string {
	var b strings.Builder
	b.WriteString("# Every key is described in lab.toml.example and docs/lab-toml.md.\n\n")
	if facts != nil {
		fmt.Fprintf(&b, "# %s %s, %s, %s of memory\n", plain(facts.Hypervisor), plain(facts.Version), count(int(facts.CPUs), "CPU"), facts.Memory)
	}
	fmt.Fprintf(&b, "[hosts.local]\nuri  = %s\npool = %s\n", quoted(config.URI), quoted(config.Pool))
	if facts != nil && !slices.Contains(facts.Accels, "kvm") {
		why := "turn on virtualization in the firmware"
		if _, role, _ := host.Virtualization(); role == "guest" {
			why = "turn on nested virtualization for this VM"
		}
		fmt.Fprintf(&b, "# KVM is not available: %s, or accept slow emulation with\n# accel = \"tcg\"\n", why)
	}
	fmt.Fprintf(&b, "\n[images.debian]\nsource = %s  # a file, or a URL with sha256\n", quoted(image))
	memory, seats := 2*inventory.GiB, inventory.Bytes(3)
	if facts != nil && facts.Memory < 8*inventory.GiB {
		memory, seats = 512*inventory.MiB, min(max(facts.Memory/inventory.GiB-1, 1), 3)
	}
	fmt.Fprintf(&b, "\n[labs.intro]\nimage  = \"debian\"\nmemory = %q\nseats  = %d\n", memory, seats)
	if facts != nil && !facts.Networks {
		b.WriteString("networks = []  # a session daemon cannot make networks\n")
	}
	return b.String()
}

func quoted(s string) string {
	text, _ := toml.Marshal(s) // a string cannot fail
	return strings.TrimSpace(string(text))
}

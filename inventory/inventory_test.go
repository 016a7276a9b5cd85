package inventory_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"vclab/inventory"
)

const gib = inventory.GiB

func TestUsable(t *testing.T) {
	host := inventory.Host{
		Facts: &inventory.Facts{CPUs: 8, Memory: 64 * gib},
		Pool:  inventory.Pool{Capacity: 500 * gib, Available: 150 * gib, Volumes: []inventory.Volume{{Allocation: 50 * gib}}},
	}
	capacity := inventory.Resources{CPUs: 4, Memory: 16 * gib, Disk: 100 * gib, Bandwidth: 1000}
	for _, c := range []struct {
		name   string
		limits inventory.Limits
		want   inventory.Resources
	}{
		{"defaults", inventory.Limits{CPUOvercommit: 4}, inventory.Resources{CPUs: 32, Memory: 60 * gib, Disk: 190 * gib, Bandwidth: inventory.Unlimited}},
		{"a cap leaves the default reserve outside", inventory.Limits{CPUOvercommit: 1, Capacity: capacity}, capacity},
		{
			"a stated reserve comes off the cap",
			inventory.Limits{CPUOvercommit: 1.5, Capacity: capacity, Reserve: inventory.Reserve{CPUs: 2, Memory: new(gib), Disk: new(200 * gib), Bandwidth: 1}},
			inventory.Resources{CPUs: 3, Memory: 15 * gib, Bandwidth: 999},
		},
	} {
		if got := c.limits.Usable(host); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestSilentHostsCostOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		hosts := inventory.Collect(t.Context(), []string{"a", "b", "up"}, func(_ context.Context, name string) (inventory.Host, error) {
			if name == "up" {
				return inventory.Host{Answered: true}, nil
			}
			time.Sleep(5 * time.Second)
			return inventory.Host{Answered: true}, errors.New("silent")
		})
		if time.Since(began) != 5*time.Second || hosts[0].Answered || hosts[1].Problem != "silent" || !hosts[2].Answered || hosts[2].Name != "up" {
			t.Errorf("after %s of virtual time, got %+v", time.Since(began), hosts)
		}
	})
}

func TestCommonPrefersWhatAllHostsHave(t *testing.T) {
	own := []string{"Skylake", "Haswell", "Nehalem"}
	if got := inventory.Common(own, [][]string{own, {"Haswell", "Nehalem"}}); got != "Haswell" {
		t.Errorf("got %s", got)
	}
	if got := inventory.Common(own, [][]string{{"EPYC"}}); got != "Skylake" {
		t.Errorf("with nothing shared, got %s", got)
	}
}

func TestBytesString(t *testing.T) {
	for size, want := range map[inventory.Bytes]string{0: "0 B", 1023: "1023 B", 100 * inventory.MiB: "100 MiB", 3 * gib / 2: "1.5 GiB", -gib: "-1 GiB"} {
		if got := size.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

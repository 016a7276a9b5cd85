package hypervisor_test

import (
	"regexp"
	"slices"
	"testing"
)

func TestScreenMovesNoCardOrDisk(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	m := tiny("slots", uplinkCard(2))
	slots := func() []string {
		create(t, h, m)
		var all []string
		for _, found := range regexp.MustCompile(`(?s)<(?:interface|disk) .*?slot='(\w+)'`).FindAllStringSubmatch(bed.Virsh(1, "dumpxml", m.Domain), -1) {
			all = append(all, found[1])
		}
		return all
	}
	before := slots()
	m.Screen = true
	if after := slots(); len(before) < 2 || !slices.Equal(before, after) {
		t.Errorf("its card and disk were in the slots %v, and are now in %v", before, after)
	}
	awaitReady(t, start(t, h, m, readyText))
}

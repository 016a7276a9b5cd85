//go:build slow

package e2e

import (
	"fmt"
	"testing"

	"vclab/internal/testbed"
)

func TestSeatsWeighTheSame(t *testing.T) {
	t.Parallel()
	s := &site{t: t, bed: testbed.Up(t, 2, "--cpu-cgroup", "1"), hosts: []int{1, 2}, dir: t.TempDir(), tables: map[string][]string{}}
	s.useCounter()
	s.setRoutedHost(1)
	s.setLab("solo", "seats = 1")
	s.setLab("duo", "seats = 1", fmt.Sprintf(twoSmallMachines, "duo"))
	wantEqualSeats := func(t *testing.T) {
		weights := map[string]float64{}
		for _, d := range s.machines(1) {
			weights[d.Target()] = s.bed.Weight(1, d.Name)
			boots, _ := s.counts(d)
			equal(t, "boots of "+d.Target(), max(boots, 1), 1)
		}
		equal(t, "weights", weights, map[string]float64{"solo/1/main": 1, "duo/1/a": 0.5, "duo/1/b": 0.5})
	}
	saveAndResume := func() {
		s.vclab("stop", "duo/1", "--save", "--yes")
		s.wantMachines("solo/1/main running", "duo/1/a saved", "duo/1/b saved")
		s.vclab("start", "duo/1", "--yes")
	}
	moveTo := func(i int) {
		s.vclab("move", "duo/1", hostName(i), "--yes")
		equal(s.t, "host", s.machine("duo/1/a").Host, i)
		s.wantMachines("solo/1/main running", "duo/1/a running", "duo/1/b running")
	}
	s.step("AtBoot", func(t *testing.T) {
		s.vclab("apply")
		wantEqualSeats(t)
	})
	s.step("AfterSaveAndResume", func(t *testing.T) {
		saveAndResume()
		wantEqualSeats(t)
	})
	s.step("HostWithoutTheControllerIsNoError", func(*testing.T) {
		s.setRoutedHost(2)
		s.vclab("apply")
		moveTo(2)
		saveAndResume()
	})
	s.step("AfterMovingBack", func(t *testing.T) {
		moveTo(1)
		wantEqualSeats(t)
	})
}

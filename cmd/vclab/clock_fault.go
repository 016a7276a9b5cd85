//go:build faultclock

package main

import (
	"cmp"
	"os"
	"time"
)

// clock is the machine's, stepped by the duration in the file that VCLAB_CLOCK names. The file is
// read each time, so that the fault campaign can step the clock under a vclab that is at work.
func clock() time.Time {
	text, unread := os.ReadFile(os.Getenv("VCLAB_CLOCK"))
	step, unparsed := time.ParseDuration(string(text))
	if err := cmp.Or(unread, unparsed); err != nil {
		panic("this vclab was built for the fault campaign, and needs VCLAB_CLOCK: " + err.Error())
	}
	return time.Now().Add(step)
}

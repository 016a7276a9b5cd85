//go:build !faultclock

package main

import "time"

// clock dates all that vclab decides by or stores. Timeouts and rates go by time.Since instead.
func clock() time.Time { return time.Now() }

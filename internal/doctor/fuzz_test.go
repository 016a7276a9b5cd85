package doctor

import (
	"strings"
	"testing"
	"time"
)

func FuzzParseInside(f *testing.F) {
	f.Add("Welcome\ntime 1700000000\nbridges 0\nports 1 2\ndevice eth0\nroute blackhole 10.0.0.0/8 dev\nroute 10.1.2.3 dev eth0")
	f.Fuzz(func(t *testing.T, out string) {
		now := time.Unix(1700000000, 0)
		if _, err := parseInside(out, now, now); err == nil && !strings.Contains(out, "time") {
			t.Error("a login that ran nothing passed")
		}
		in, err := parseInside(out+"\ntime 1700000060\n", now, now)
		if err != nil || in.Skew != time.Minute {
			t.Fatalf("what a login prints first changed the answer to %+v, %v", in, err)
		}
		for _, r := range in.Routes {
			if !r.Prefix.IsValid() {
				t.Errorf("a route is %+v", r)
			}
		}
	})
}

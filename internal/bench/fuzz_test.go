package bench

import (
	"strings"
	"testing"
	"time"
)

func FuzzWhatARunLeaves(f *testing.F) {
	f.Add("1,2000000000")
	f.Add(`{"Problem":"no","Unpinned":true}`)
	f.Add("vclab-bench.0123456789ab.12.34.kernel")
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := decode(text); err == nil {
			if again, err := decode(o.encode()); err != nil || again.CPU != o.CPU || again.Time != o.Time {
				t.Errorf("%+v came back as %+v, %v", o, again, err)
			}
		}
		if _, err := parseReply([]byte(text)); err == nil && !strings.Contains(text, "{") && strings.TrimSpace(text) != "null" {
			t.Error("it passed for figures")
		}
		// What a sweep takes for a dead run's, it destroys.
		if run, dead := deadRun(text, time.Now()); dead && (!strings.HasPrefix(run, "vclab-bench.") || text != run && text != run+".kernel" && text != run+".initrd") {
			t.Errorf("it would be swept with %q", run)
		}
	})
}

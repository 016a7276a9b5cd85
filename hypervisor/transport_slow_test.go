//go:build slow

package hypervisor_test

import (
	"crypto/rand"
	"testing"
	"time"

	"vclab/internal/testbed"
)

func TestEveryTransportConforms(t *testing.T) {
	for name, offer := range map[string][]string{"SSH": {"ssh", "1"}, "TLS": {"listen", "1", "tls"}, "TCP": {"listen", "1", "tcp"}} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.Up(t, 1)
			conformOn(t, bed, open(t, bed.Do(offer...), 30*time.Second))
		})
	}
}

// On a slow link the check waits for the upload, and must not be taken for silent.
func TestLargeImageCrossesASlowLink(t *testing.T) {
	bed := testbed.Up(t, 1)
	h := open(t, bed.Do("ssh", "1"), 4*time.Second)
	bed.Do("slow", "1", "20")
	data := make([]byte, 28<<20)
	_, _ = rand.Read(data)
	must(t, h.Stage(t.Context(), content("large", data), nil))
}

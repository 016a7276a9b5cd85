package hypervisor_test

import (
	"testing"

	"vclab/hypervisor"
)

func TestDomainThatVanishesDuringAListingIsLeftOut(t *testing.T) {
	t.Parallel()
	const fleeting = "00000000-0000-4000-8000-000000000001"
	bed, h := realHost(t)
	defineForeign(t, bed, "fleeting", fleeting)
	defineForeign(t, bed, "lasting", "00000000-0000-4000-8000-000000000002")
	// Known is asked after a domain has been listed, and before its metadata is read.
	seen, err := h.Observe(t.Context(), hypervisor.Query{Known: func(uuid string) bool {
		if uuid == fleeting {
			bed.Virsh(1, "undefine", "fleeting")
		}
		return false
	}})
	if err != nil || len(seen.Domains) != 1 || seen.Domains[0].Name != "lasting" {
		t.Errorf("got %+v, %v", seen.Domains, err)
	}
}

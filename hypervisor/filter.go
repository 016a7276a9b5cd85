package hypervisor

import (
	"fmt"
	"reflect"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// filterUUID lets a filter be redefined, and tells ours from another of the same name.
func filterUUID(name string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("urn:vclab:filter:"+name)).String()
}

func filterDefinition(nic NIC) *libvirtxml.NWFilter {
	rules := podRules(nic)
	if nic.Network.uplink() {
		rules = uplinkRules(nic)
	}
	// All in the root chain: every further chain costs processes at each start.
	def := &libvirtxml.NWFilter{Name: nic.Filter, UUID: filterUUID(nic.Filter), Chain: "root"}
	// libvirt orders by priority alone. Neighbours with one action need no order.
	priority := 0
	for i := range rules {
		if i == 0 || rules[i].Action != rules[i-1].Action {
			priority += 10
		}
		rules[i].Priority = priority
		def.Entries = append(def.Entries, libvirtxml.NWFilterEntry{Rule: &rules[i]})
	}
	return def
}

func (c *conn) ensureFilter(nic NIC) error {
	want, err := filterDefinition(nic).Marshal()
	if err != nil {
		return err
	}
	// Defining waits for every start that is under way, even if it changes nothing.
	var have string
	ref, err := c.findFilter(nic.Filter)
	if err == nil {
		have, err = c.NwfilterGetXMLDesc(ref, 0)
	}
	if ignore(err, libvirt.ErrNoNwfilter) != nil || sameFilter(have, want) {
		return err
	}
	_, err = c.NwfilterDefineXML(want)
	return err
}

func sameFilter(a, b string) bool {
	var x, y libvirtxml.NWFilter
	return x.Unmarshal(a) == nil && y.Unmarshal(b) == nil && reflect.DeepEqual(x, y)
}

func (c *conn) findFilter(name string) (libvirt.Nwfilter, error) {
	ref, err := c.NwfilterLookupByName(name)
	if err == nil && uuidString(ref.UUID) != filterUUID(name) {
		err = fmt.Errorf("the filter of that name was %w: rename or remove it", ErrNotOurs)
	}
	return ref, err
}

func (c *conn) removeFilter(nic NIC) error {
	ref, err := c.findFilter(nic.Filter)
	if err == nil {
		err = c.NwfilterUndefine(ref)
	}
	return unlessForeign(ignore(err, libvirt.ErrNoNwfilter))
}

package reconcile

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"vclab/internal/image"
	"vclab/inventory"
)

// Every name on a host comes from ids, so that a retry finds what an interrupted
// run left, and no seat's name can overflow or collide with anything.

func derive(key string, parts ...string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(strings.Join(parts, "\x00")))
	return mac.Sum(nil)
}

func deriveID(key string, parts ...string) string {
	return hex.EncodeToString(derive(key, parts...)[:6])
}

func deriveUUID(key string, parts ...string) string {
	return uuid.NewSHA1(uuid.Nil, derive(key, parts...)).String()
}

func deriveMAC(key string, parts ...string) string {
	return append(net.HardwareAddr{0x52}, derive(key, parts...)[:5]...).String()
}

// derivePassword gives 60 bits that can be read aloud and typed on any keyboard layout.
func derivePassword(secret, pod string) string {
	const alphabet = "abcdefghijkmnpqrstuvwxyz23456789"
	var b strings.Builder
	for i, c := range derive(secret, "password", pod)[:12] {
		if i > 0 && i%4 == 0 {
			b.WriteByte('-')
		}
		b.WriteByte(alphabet[int(c)%len(alphabet)])
	}
	return b.String()
}

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug joins the parts into at most 62 characters that are safe in a host name.
func slug(parts ...string) string {
	var safe []string
	for _, part := range parts {
		part = notSlug.ReplaceAllString(strings.ToLower(part), "-")
		if part = strings.Trim(part[:min(len(part), 20)], "-"); part != "" {
			safe = append(safe, part)
		}
	}
	if len(safe) == 0 {
		return "machine"
	}
	return strings.Join(safe, "-")
}

// name gives a new machine its identity. alone is whether it is the pod's only one.
func (m *Machine) name(site string, p *Pod, alone bool) {
	label := slug(p.Lab, p.Seat, m.Name)
	m.Domain = "vclab-" + label + "-" + m.ID[:8]
	m.UUID = deriveUUID(site, "domain", m.ID)
	m.Hostname = label
	if alone {
		m.Hostname = slug(p.Lab, p.Seat)
	}
	m.newDisk(site, p)
}

// newDisk gives the machine a blank disk, on which its first-boot set-up runs again.
func (m *Machine) newDisk(site string, p *Pod) {
	m.Disk, m.Seed = m.nextVolumes(site, p)
	m.Generation, m.DataBuilt = m.Named, nil
	m.renameData()
	m.Instance = m.instance(m.Generation)
}

func (m *Machine) instance(generation int) string { return fmt.Sprint(m.ID, "-", generation) }

// nextVolumes names the machine's next disk and seed. A volume's name is never used for another.
func (m *Machine) nextVolumes(site string, p *Pod) (disk, seed string) {
	m.Named = max(m.Named, m.Generation) + 1
	stem := fmt.Sprintf("%s%s.%s.%s.g%d", volumePrefix(site), slug(p.Lab, p.Seat, m.Name), p.ID, m.ID, m.Named)
	return stem + ".qcow2", stem + ".seed"
}

func volumePrefix(site string) string { return "vclab." + site + "." }

// Marker names the empty volume by which a controller knows its pool.
func Marker(site, controller string) string { return volumePrefix(site) + "controller." + controller }

// FileVolume names the volume that holds an image's file, and the mark that says it was verified.
func FileVolume(site string, f image.File) (volume, mark string) {
	volume = volumePrefix(site) + "image." + f.SHA256
	return volume, volume + ".verified"
}

// Switch is the identity of a libvirt network.
type Switch struct {
	Name, UUID, Bridge, MAC string
}

func newSwitch(site string, parts ...string) Switch {
	id := deriveID(site, parts...)
	return Switch{
		Name:   "vclab-" + site + "-" + slug(parts[0]) + "-" + id,
		UUID:   deriveUUID(site, "network", id),
		Bridge: "vcl" + id,
		MAC:    deriveMAC(site, "bridge", id),
	}
}

// UplinkSwitch is the site's uplink. It is the same on every host, so that a
// guest's gateway never changes.
func UplinkSwitch(site string, subnet netip.Prefix) Switch {
	return newSwitch(site, "uplink", subnet.String())
}

// Switch returns the network that one of the pod's cards is on.
func (p *Pod) Switch(site string, n NIC) Switch {
	if n.Uplink() {
		return UplinkSwitch(site, n.Address.Masked())
	}
	return newSwitch(site, n.Network, p.ID)
}

// Filter names the card's packet filter.
func (n NIC) Filter() string { return "vclab-" + strings.ReplaceAll(n.MAC, ":", "") }

// Gateway is the host's address on an uplink subnet.
func Gateway(subnet netip.Prefix) netip.Addr { return subnet.Masked().Addr().Next() }

// Stamp returns the metadata for one of the pod's machines. Any user of the host
// can read it, so it has no password; nor anything that changes at each boot.
func (p *Pod) Stamp(site string, m *Machine) inventory.Stamp {
	record, machine := *p, *m
	machine.Progress = Progress{}
	record.Password, record.Hosts, record.Filtered, record.Unplugged, record.Machines = "", "", "", nil, []Machine{machine}
	record.Moved, record.Strays, record.Stint = Attempt{}, nil, Stint{}
	if s := p.Stint; s.Halted || s.Last.Final && s.Turn.Granted.IsZero() {
		// A job that is done must not be run again over its results.
		record.Stint = Stint{Arrived: s.Arrived, Served: s.Served, Halted: s.Halted}
	}
	return inventory.Stamp{
		Version: inventory.StampVersion, Site: site, UUID: m.UUID,
		Lab: p.Lab, Seat: p.Seat, Machine: m.Name, Retired: m.Retired, Revision: m.Revision, Record: encode(record),
	}
}

func encode[T Pod | Hardware | rulesKey](v T) string {
	data, _ := json.Marshal(v) // these types hold nothing that can fail
	return string(data)
}

func (p *Pod) stampHash(site string, m *Machine) string { return deriveID("", p.Stamp(site, m).Record) }

func (m *Machine) definitionHash() string { return deriveID("", encode(m.Hardware)) }

// rulesKey is all that the pod's filters depend on.
type rulesKey struct {
	Allow, Deny []netip.Prefix
	Hosts       string
	NICs        []NIC
}

func (p *Pod) rulesHash() string {
	return deriveID("", encode(rulesKey{p.Allow, p.Deny, p.Hosts, p.NICs()}))
}

// NICs returns the cards of all the pod's machines.
func (p *Pod) NICs() []NIC {
	var all []NIC
	for i := range p.Machines {
		all = append(all, p.Machines[i].Hardware.NICs...)
	}
	return all
}

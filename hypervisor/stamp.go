package hypervisor

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"vclab/inventory"
)

const (
	stampNamespace = "urn:vclab:stamp"
	stampPrefix    = "vclab"
)

// stampElement is a Stamp in a domain's metadata. Every version must keep the
// attributes version, site and uuid, by which older releases know their own.
type stampElement struct {
	XMLName   xml.Name
	Namespace string `xml:"xmlns:vclab,attr,omitempty"`
	Version   int    `xml:"version,attr"`
	Site      string `xml:"site,attr"`
	UUID      string `xml:"uuid,attr"`
	Lab       string `xml:"lab,attr"`
	Seat      string `xml:"seat,attr"`
	Machine   string `xml:"machine,attr"`
	Revision  int    `xml:"revision,attr"`
	Retired   string `xml:"retired,attr,omitempty"`
	Record    string `xml:",chardata"`
}

// stampXML is qualified inside a definition; DomainSetMetadata qualifies it itself.
func stampXML(s inventory.Stamp, qualified bool) (string, error) {
	e := stampElement{
		XMLName: xml.Name{Local: "stamp"},
		Version: s.Version, Site: s.Site, UUID: s.UUID, Lab: s.Lab, Seat: s.Seat, Machine: s.Machine, Revision: s.Revision, Record: s.Record,
	}
	if qualified {
		e.XMLName.Local, e.Namespace = stampPrefix+":stamp", stampNamespace
	}
	if !s.Retired.IsZero() {
		e.Retired = s.Retired.UTC().Format(time.RFC3339Nano)
	}
	text, err := xml.Marshal(e)
	return string(text), err
}

// parseStamp returns nil for what is no stamp, which makes the domain foreign.
func parseStamp(text string) *inventory.Stamp {
	var e stampElement
	if xml.Unmarshal([]byte(text), &e) != nil {
		return parseLaterStamp(text)
	}
	retired, _ := time.Parse(time.RFC3339Nano, e.Retired) // absent unless retired
	return &inventory.Stamp{
		Version: e.Version, Site: e.Site, UUID: e.UUID, Lab: e.Lab, Seat: e.Seat, Machine: e.Machine, Retired: retired,
		Revision: e.Revision, Record: e.Record,
	}
}

// parseLaterStamp reads only what every version has. A later one's other attributes may be anything.
func parseLaterStamp(text string) *inventory.Stamp {
	var e struct {
		Version int    `xml:"version,attr"`
		Site    string `xml:"site,attr"`
		UUID    string `xml:"uuid,attr"`
	}
	if xml.Unmarshal([]byte(text), &e) != nil || e.Version <= inventory.StampVersion {
		return nil
	}
	return &inventory.Stamp{Version: e.Version, Site: e.Site, UUID: e.UUID}
}

// stamp prefers the stored definition: a domain resumed from saved memory runs
// with the stamp that it had when it was saved.
func (c *conn) stamp(d libvirt.Domain) (*inventory.Stamp, error) {
	get := func(from libvirt.DomainModificationImpact) (string, error) {
		return c.DomainGetMetadata(d, int32(libvirt.DomainMetadataElement), libvirt.OptString{stampNamespace}, from)
	}
	text, err := get(libvirt.DomainAffectConfig)
	if is(err, libvirt.ErrOperationInvalid) { // transient
		text, err = get(libvirt.DomainAffectCurrent)
	}
	if is(err, libvirt.ErrOperationInvalid) { // and not active either, as on a Xen host that it is migrating to
		return c.stampInDefinition(d)
	}
	if err != nil {
		return nil, ignore(err, libvirt.ErrNoDomainMetadata)
	}
	return parseStamp(text), nil
}

func (c *conn) stampInDefinition(d libvirt.Domain) (*inventory.Stamp, error) {
	text, err := c.DomainGetXMLDesc(d, 0)
	if err != nil {
		return nil, err
	}
	for elements := xml.NewDecoder(strings.NewReader(text)); ; {
		offset := elements.InputOffset()
		token, _ := elements.Token()
		if token == nil {
			return nil, nil
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Space == stampNamespace {
			return parseStamp(text[offset:]), nil
		}
	}
}

func uuidString(id libvirt.UUID) string { return uuid.UUID(id).String() }

func (h *Host) checkOurs(c *conn, d libvirt.Domain) error {
	stamp, err := c.stamp(d)
	if err != nil {
		return err
	}
	if !(inventory.Domain{UUID: uuidString(d.UUID), Stamp: stamp}).Of(h.config.Site) {
		return fmt.Errorf("domain %s was %w", d.Name, ErrNotOurs)
	}
	if err := stamp.Check(); err != nil {
		return fmt.Errorf("domain %s: %w", d.Name, err)
	}
	return nil
}

// ours is the only way from a UUID to a domain.
func (h *Host) ours(c *conn, id string) (libvirt.Domain, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return libvirt.Domain{}, fmt.Errorf("%q is not a UUID", id)
	}
	d, err := c.DomainLookupByUUID(libvirt.UUID(parsed))
	if err != nil {
		return d, err
	}
	return d, h.checkOurs(c, d)
}

// change runs a job on one of our domains.
func (h *Host) change(ctx context.Context, id string, op func(*conn, libvirt.Domain) error) error {
	return h.work(ctx, func(c *conn) error {
		d, err := h.ours(c, id)
		if err != nil {
			return err
		}
		return c.explainStuck(d, op(c, d))
	})
}

// checkStamp refuses a stamp that would make a domain foreign, and so out of reach for good.
func (h *Host) checkStamp(s inventory.Stamp, id string) error {
	if s.Site != h.config.Site || s.UUID != id {
		return fmt.Errorf("the stamp for domain %s of site %s names domain %s of site %s", id, h.config.Site, s.UUID, s.Site)
	}
	return nil
}

// Restamp replaces a domain's stamp, in its stored and its live definition.
func (h *Host) Restamp(ctx context.Context, s inventory.Stamp) error {
	text, err := stampXML(s, false)
	if err != nil {
		return err
	}
	return h.change(ctx, s.UUID, func(c *conn, d libvirt.Domain) error {
		if err := h.checkStamp(s, uuidString(d.UUID)); err != nil {
			return err
		}
		set := func(in libvirt.DomainModificationImpact) error {
			return c.DomainSetMetadata(d, int32(libvirt.DomainMetadataElement),
				libvirt.OptString{text}, libvirt.OptString{stampPrefix}, libvirt.OptString{stampNamespace}, in)
		}
		if err := set(libvirt.DomainAffectConfig); err != nil {
			return err
		}
		return ignore(set(libvirt.DomainAffectLive), libvirt.ErrOperationInvalid) // not active
	})
}

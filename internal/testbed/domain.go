package testbed

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Domain is what virsh dumpxml says.
type Domain struct {
	Host  int    `xml:"-"`
	ID    int    `xml:"id,attr"` // 0 unless it is active
	Name  string `xml:"name"`
	UUID  string `xml:"uuid"`
	KiB   int    `xml:"memory"`
	CPUs  int    `xml:"vcpu"`
	Model string `xml:"cpu>model"`
	Stamp struct {
		UUID    string `xml:"uuid,attr"`
		Lab     string `xml:"lab,attr"`
		Seat    string `xml:"seat,attr"`
		Machine string `xml:"machine,attr"`
		Retired string `xml:"retired,attr"`
	} `xml:"metadata>stamp"`
	Disks []struct {
		File string `xml:"file,attr"`
	} `xml:"devices>disk>source"`
	Cards []struct {
		MAC struct {
			Address string `xml:"address,attr"`
		} `xml:"mac"`
		Source struct {
			Network string `xml:"network,attr"`
			Bridge  string `xml:"bridge,attr"`
		} `xml:"source"`
		Target struct {
			Device string `xml:"dev,attr"`
		} `xml:"target"`
		Filter struct {
			Name string `xml:"filter,attr"`
		} `xml:"filterref"`
	} `xml:"devices>interface"`
}

// Ours is whether vclab made it.
func (d Domain) Ours() bool { return d.Stamp.UUID == d.UUID }

// Target is its LAB/SEAT/MACHINE.
func (d Domain) Target() string { return d.Stamp.Lab + "/" + d.Stamp.Seat + "/" + d.Stamp.Machine }

// Disk names the volume that it boots from.
func (d Domain) Disk() string { return filepath.Base(d.Disks[0].File) }

// Domains returns those of host i.
func (b *Bed) Domains(i int) ([]Domain, error) {
	names, err := b.TryVirsh(i, "list", "--all", "--name")
	if err != nil || names == "" {
		return nil, err
	}
	dump, err := b.TryVirsh(i, strings.Join(each("dumpxml", strings.Fields(names)), "; "))
	if err != nil {
		return nil, err
	}
	return decodeDomains(i, dump)
}

func decodeDomains(host int, dump string) (all []Domain, err error) {
	for decoder := xml.NewDecoder(strings.NewReader(dump)); ; {
		d := Domain{Host: host}
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the domains of h%d: %w", host, err)
		}
		all = append(all, d)
	}
}

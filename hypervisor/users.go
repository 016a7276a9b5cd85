package hypervisor

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// Users returns, for each of some volumes, the names of whatever rests on it, whoever made that: the overlays in
// any active pool of files, and the domains whose definition, saved memory or snapshots name it.
func (h *Host) Users(ctx context.Context, volumes []string) (map[string][]string, error) {
	users := map[string][]string{}
	note := func(user, text string) {
		for _, v := range volumes {
			if strings.Contains(text, v) && !slices.Contains(users[v], user) {
				users[v] = append(users[v], user)
			}
		}
	}
	err := h.await(ctx, func(c *conn) error {
		if err := h.eachBase(c, note); err != nil {
			return err
		}
		domains, _, err := c.ConnectListAllDomains(1, 0)
		if err != nil {
			return err
		}
		for _, d := range domains {
			texts, err := c.definitions(d)
			if ignore(err, libvirt.ErrNoDomain) != nil {
				return fmt.Errorf("read domain %s: %w", d.Name, err)
			}
			note(d.Name, strings.Join(texts, ""))
		}
		return nil
	})
	return users, err
}

// eachBase reports the backing file that each volume's header names now.
func (h *Host) eachBase(c *conn, found func(volume, base string)) error {
	pools, err := c.filePools()
	if err != nil {
		return err
	}
	for _, ref := range pools {
		p := pool{c, h, ref}
		if err := p.relist(); err != nil {
			return fmt.Errorf("read the storage pool %q: %w", ref.Name, err)
		}
		volumes, _, err := c.StoragePoolListAllVolumes(ref, 1, 0)
		if err != nil {
			return err
		}
		for _, v := range volumes {
			def, err := p.describe(volume{ref: v})
			if ignore(err, libvirt.ErrNoStorageVol) != nil {
				return fmt.Errorf("read volume %s: %w", v.Name, err)
			}
			if def.BackingStore != nil {
				found(v.Name, path.Base(def.BackingStore.Path))
			}
		}
	}
	return nil
}

// definitions returns every one with which a domain runs or may come to run.
func (c *conn) definitions(d libvirt.Domain) (texts []string, err error) {
	for _, flags := range []libvirt.DomainXMLFlags{0, libvirt.DomainXMLInactive} {
		text, err := c.DomainGetXMLDesc(d, flags)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	saved, err := c.DomainHasManagedSaveImage(d, 0)
	if err == nil && saved != 0 {
		var text string
		text, err = c.DomainManagedSaveGetXMLDesc(d, 0)
		texts = append(texts, text)
	}
	if ignore(err, libvirt.ErrNoSupport) != nil {
		return nil, err
	}
	snapshots, _, err := c.DomainListAllSnapshots(d, 1, 0)
	for _, s := range snapshots {
		text, err := c.DomainSnapshotGetXMLDesc(s, 0)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, ignore(err, libvirt.ErrNoSupport)
}

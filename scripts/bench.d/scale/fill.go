package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

const domainXML = `<domain type='test'><name>%s</name><uuid>%s</uuid><memory unit='b'>%d</memory><vcpu>%d</vcpu><os><type>hvm</type></os>
<metadata><vclab:stamp xmlns:vclab='urn:vclab:stamp' version='1' site='default' uuid='%[2]s'/></metadata></domain>`

// fill gives the daemon the volumes and domains of a host in memory, with their stamps and in their states.
func (d *daemon) fill(from *hypervisortest.Host) error {
	var commands []string
	for _, v := range from.Volumes() {
		commands = append(commands, fmt.Sprintf("vol-create-as %s %s %d --allocation %d", poolName, v.Name, max(v.Capacity, 1), v.Allocation))
	}
	for _, domain := range from.Domains() {
		file := filepath.Join(d.dir, domain.UUID)
		if err := os.WriteFile(file, fmt.Appendf(nil, domainXML, domain.Name, domain.UUID, domain.Memory, domain.CPUs), 0o600); err != nil {
			return err
		}
		if commands = append(commands, "define "+file); domain.Power != inventory.Off {
			commands = append(commands, "start "+domain.Name)
		}
	}
	_, err := d.virsh(commands...)
	for _, domain := range from.Domains() {
		if err == nil {
			err = d.Restamp(context.Background(), *domain.Stamp)
		}
		// virsh's own managedsave can miss the end of so quick a job, and wait for ever.
		if err == nil && domain.Power == inventory.Saved {
			err = d.Save(context.Background(), domain.UUID)
		}
	}
	return err
}

// answer writes into a recovered ledger what the next apply would hear from real guests, of which the test driver has none.
func answer(state string, all daemons, simulated *store.Store) error {
	runs := map[string]int32{}
	for _, d := range all {
		seen, err := d.Observe(context.Background(), hypervisor.Query{Known: func(string) bool { return true }})
		if err != nil {
			return err
		}
		for _, domain := range seen.Domains {
			runs[domain.UUID] = domain.Run
		}
	}
	records, err := simulated.Records()
	if err != nil {
		return err
	}
	for _, p := range records.Pods {
		if m := &p.Machines[0]; runs[m.UUID] != 0 {
			m.Boot.Run = runs[m.UUID]
		}
	}
	return withStore(state, func(st *store.Store) error {
		recovered, err := st.Records()
		if err == nil && len(recovered.Pods) != len(records.Pods) {
			err = fmt.Errorf("recover found %d pods of %d", len(recovered.Pods), len(records.Pods))
		}
		if err != nil {
			return err
		}
		if err := st.PutHost(records.Hosts...); err != nil {
			return err
		}
		return st.PutPods(records.Pods, nil)
	})
}

func withStore(dir string, do func(*store.Store) error) error {
	st, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer st.Close()
	return do(st)
}

// pastSessions gives each machine a boot for each past session of its lab, and the events of as many as are kept.
const pastSessions = `
	INSERT OR IGNORE INTO boots SELECT p.doc ->> '$.machines[0].id', bell - 300e9, p.id, p.lab, p.seat, p.doc ->> 'host', 'CAUSE', bell, 1,
		bell - 290e9, bell - 280e9 + abs(random() % 60000000000), ends + 600e9, 1, 0.01, 0.01, 0 FROM sessions s JOIN pods p USING (lab);
	DELETE FROM events;
	INSERT INTO events (at, kind, lab, seat, machine, host, who, detail) SELECT * FROM (
		SELECT requested + key, value, lab, seat, 'main', host, '', '' FROM boots, json_each('["requested", "dispatched", "ready", "save"]')
		ORDER BY 1 DESC LIMIT 1000000) ORDER BY 1`

// age gives the ledger a history.
func age(state string, weeks int) error {
	err := withStore(state, func(st *store.Store) error {
		records, err := st.Records()
		for _, at := range []time.Time{time.Now().AddDate(0, 0, -7*weeks), time.Now()} {
			if err == nil {
				err = st.Upkeep(records.Labs, at, false)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", filepath.Join(state, "state.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(strings.NewReplacer("CAUSE", string(reconcile.ForClass), "e9", "000000000").Replace(pastSessions))
	return err
}

package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

// doc is a value that is stored as JSON in a table of its own.
type doc interface {
	reconcile.Lab | reconcile.HostRecord | reconcile.Pod | image.History
}

func readDocs[T doc](tx *sql.Tx, query string) ([]T, error) {
	rows, err := tx.Query(query)
	return scanDocs[T](rows, err)
}

func scanDocs[T doc](rows *sql.Rows, err error) ([]T, error) {
	return collect(rows, err, func(one *T) error {
		var data sql.RawBytes
		if err := rows.Scan(&data); err != nil {
			return err
		}
		return json.Unmarshal(data, one)
	})
}

// replaceDocs makes a table hold exactly docs, writing only what differs.
func replaceDocs[T doc](tx *sql.Tx, table string, docs []T, name func(T) string) error {
	names := []string{}
	for _, d := range docs {
		names = append(names, name(d))
		if err := putDoc(tx, table, name(d), d); err != nil {
			return err
		}
	}
	list, err := json.Marshal(names)
	if err != nil {
		return err
	}
	_, err = tx.Exec("DELETE FROM "+table+" WHERE name NOT IN (SELECT value FROM json_each(?))", string(list))
	return err
}

func putDoc[T doc](tx *sql.Tx, table, name string, d T) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	_, err = tx.Exec("INSERT INTO "+table+" VALUES (?, ?) ON CONFLICT DO UPDATE SET doc = excluded.doc WHERE doc != excluded.doc", name, string(data))
	return err
}

// Records returns the whole ledger, with its pods in the order of their names.
func (s *Store) Records() (reconcile.Records, error) {
	r, err := s.Glimpse()
	for i := range r.Pods {
		r.Pods[i] = r.Pods[i].Clone()
	}
	return r, err
}

// Glimpse is Records for those who change nothing in them: its results share their machines.
func (s *Store) Glimpse() (reconcile.Records, error) {
	var r reconcile.Records
	err := s.read(func(tx *sql.Tx) error {
		var site []byte
		if err := tx.QueryRow("SELECT id, secret, site, file != ? FROM controller", s.identity).Scan(&r.Controller, &r.Secret, &site, &r.Unproven); err != nil {
			return err
		}
		var errs [6]error
		r.Labs, errs[0] = readDocs[reconcile.Lab](tx, "SELECT doc FROM labs ORDER BY name")
		r.Hosts, errs[1] = readDocs[reconcile.HostRecord](tx, "SELECT doc FROM hosts ORDER BY name")
		r.Pods, errs[2] = s.readPods(tx)
		r.Intents, errs[3] = readIntents(tx)
		r.Runs, errs[4] = readRuns(tx)
		r.Use, errs[5] = readUse(tx)
		return errors.Join(append(errs[:], json.Unmarshal(site, &r.Site))...)
	})
	return r, err
}

// ErrNoPod follows the name of a seat.
var ErrNoPod = errors.New("has no pod")

// Pod returns a seat's pod, or ErrNoPod.
func (s *Store) Pod(t reconcile.Target) (p reconcile.Pod, err error) {
	var found []reconcile.Pod
	err = s.read(func(tx *sql.Tx) (err error) {
		found, err = scanDocs[reconcile.Pod](tx.Query("SELECT doc FROM pods WHERE lab = ? AND seat = ?", t.Lab, t.Seat))
		return err
	})
	if err != nil || len(found) == 0 {
		return p, cmp.Or(err, fmt.Errorf("%s/%s %w", t.Lab, t.Seat, ErrNoPod))
	}
	return found[0], nil
}

// Accept stores r's site, labs and hosts as the last accepted spec.
func (s *Store) Accept(r *reconcile.Records) error {
	site, err := json.Marshal(r.Site)
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("UPDATE controller SET site = ?1 WHERE site != ?1", string(site)); err != nil {
			return err
		}
		if err := cmp.Or(relabelIntents(tx, r), forgetHosts(tx, r)); err != nil {
			return err
		}
		for i := range r.Labs {
			if err := inherit(tx, &r.Labs[i]); err != nil {
				return err
			}
		}
		if err := replaceDocs(tx, "labs", r.Labs, func(l reconcile.Lab) string { return l.Name }); err != nil {
			return err
		}
		return replaceDocs(tx, "hosts", r.Hosts, func(h reconcile.HostRecord) string { return h.Name })
	})
}

// forgetHosts drops what was wished of hosts that have left the site. The pods of one that was dead go with it.
func forgetHosts(tx *sql.Tx, r *reconcile.Records) error {
	gone := func(i reconcile.Intent) bool {
		return i.Host != "" && !slices.ContainsFunc(r.Site.Hosts, func(h lab.Host) bool { return h.Name == i.Host })
	}
	for _, i := range r.Intents {
		if gone(i) && i.Wish == reconcile.WishDead {
			if _, err := tx.Exec("DELETE FROM pods WHERE doc ->> 'host' = ?", i.Host); err != nil {
				return err
			}
		}
	}
	if !slices.ContainsFunc(r.Intents, gone) {
		return nil
	}
	return dropIntents(tx, gone)
}

// PutHost stores the records of some hosts.
func (s *Store) PutHost(hosts ...reconcile.HostRecord) error {
	return s.write(func(tx *sql.Tx) error {
		for _, h := range hosts {
			if err := putDoc(tx, "hosts", h.Name, h); err != nil {
				return err
			}
		}
		return nil
	})
}

func putPod(tx *sql.Tx, p *reconcile.Pod) error {
	if p.Gone() {
		_, err := tx.Exec("DELETE FROM pods WHERE id = ?1; DELETE FROM intents WHERE lab = ?2 AND seat = ?3", p.ID, p.Lab, p.Seat)
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	_, err = tx.Exec("INSERT INTO pods VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET lab = ?2, seat = ?3, doc = ?4", p.ID, p.Lab, p.Seat, string(data))
	for i := range p.Machines {
		if err == nil {
			err = putBoot(tx, p, &p.Machines[i])
		}
	}
	if err != nil {
		return err
	}
	return putTurns(tx, p)
}

// putBoot keeps the history of boots in step with a machine's latest.
func putBoot(tx *sql.Tx, p *reconcile.Pod, m *reconcile.Machine) error {
	b := m.Boot
	if b.Cause == reconcile.ByHand {
		b.Dispatched = b.Requested
	}
	if b.Dispatched.IsZero() {
		return nil
	}
	live := 0
	for i := range p.Machines {
		if p.Machines[i].Live() {
			live++
		}
	}
	// An earlier boot that was never released had died by the time that this one was asked for.
	_, err := tx.Exec(`UPDATE boots SET released = max(?2, dispatched, ready) WHERE machine = ?1 AND requested != ?2 AND released = 0;
		INSERT INTO boots VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
		ON CONFLICT DO UPDATE SET dispatched = ?10, ready = ?11, released = ?12, machines = ?13`,
		m.ID, nanos(b.Requested), p.ID, p.Lab, p.Seat, p.Host, b.Cause, nanos(b.Bell), b.Resumed,
		nanos(b.Dispatched), nanos(b.Ready), nanos(cmp.Or(b.Halted, b.Released)), live, b.CPUShare, b.MemoryShare, p.Scarcity)
	return err
}

// inherit gives a renamed lab the history of its old name, once.
func inherit(tx *sql.Tx, l *reconcile.Lab) error {
	if l.RenamedFrom == "" || len(l.Seats) == 0 {
		return nil
	}
	var pending bool
	err := tx.QueryRow("SELECT EXISTS (SELECT 1 FROM pods WHERE lab = ?)", l.RenamedFrom).Scan(&pending)
	if err == nil && pending {
		_, err = tx.Exec(`UPDATE boots SET lab = ?1 WHERE lab = ?2; UPDATE turns SET lab = ?1 WHERE lab = ?2;
			UPDATE OR IGNORE sessions SET lab = ?1 WHERE lab = ?2`, l.Name, l.RenamedFrom)
	}
	return err
}

package lab

import (
	"cmp"
	"slices"
	"time"
)

const (
	defaultPlacement       = "spread"
	defaultUser            = "student"
	defaultShutdownTimeout = time.Minute
)

var labKeys = slices.Concat(machineKeys, enrolmentKeys, ruleKeys, shareKeys, []string{
	"timetable", "start", "when_done", "disposable", "save_idle_after", "renamed_from", "renamed_seats",
	"machines", "user", "user_data", "allow", "shutdown_timeout", "self_service",
})

func (l *loader) readLab(v value) Lab {
	t := v.table(labKeys...)
	start := t.get("start").choice("always", []string{"always", "on-request", "batch"})
	lab := Lab{
		Name:            longName.ofKey(v),
		Timetable:       l.readTimetable(t.get("timetable")),
		OnRequest:       start != "always",
		Batch:           start == "batch",
		ShutDown:        t.get("when_done").choice("save", []string{"save", "shutdown"}) == "shutdown",
		Disposable:      t.get("disposable").boolean(),
		SaveIdleAfter:   t.get("save_idle_after").timeout(0),
		User:            readUser(t.get("user")),
		UserData:        readUserData(t.get("user_data"), l.dir),
		SelfService:     readSelfService(t.get("self_service")),
		Allow:           t.get("allow").prefixes(),
		ShutdownTimeout: t.get("shutdown_timeout").timeout(defaultShutdownTimeout),
	}
	if t.get("start").present() && t.get("timetable").present() {
		t.get("start").fail("a lab with a timetable starts for its sessions and on request; leave start out")
	}
	l.readEnrolment(t, &lab)
	l.readRules(t, &lab)
	readRenames(t, &lab, l.labs)
	w := readWiring(t.get("networks"), l.site.Uplink.Subnet)
	lab.Networks = w.networks
	lab.Machines = l.readMachines(t, w)
	readShare(t, &lab)
	w.checkRoom(lab.Machines, len(lab.Seats))
	return lab
}

func readUser(v value) string {
	user := cmp.Or(userName.read(v), defaultUser)
	// SSH refuses root's password, and cloud-init takes "default" for the image's own user.
	if user == "root" || user == "default" {
		v.failf("cannot be %q; choose an ordinary account, which gets sudo", user)
	}
	return user
}

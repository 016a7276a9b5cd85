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

var labKeys = slices.Concat(machineKeys, []string{
	"seats", "machines", "placement", "require", "user", "user_data", "allow", "shutdown_timeout",
})

func (l *loader) readLab(v value) Lab {
	t := v.table(labKeys...)
	lab := Lab{
		Name:            longName.ofKey(v),
		Seats:           readSeats(t.get("seats").required("30")),
		Placement:       t.get("placement").choice(defaultPlacement, l.strategies),
		Require:         readLabels(t.get("require")),
		User:            readUser(t.get("user")),
		UserData:        readUserData(t.get("user_data"), l.dir),
		Allow:           t.get("allow").prefixes(),
		ShutdownTimeout: t.get("shutdown_timeout").timeout(defaultShutdownTimeout),
	}
	w := readWiring(t.get("networks"), l.site.Uplink.Subnet)
	lab.Networks = w.networks
	lab.Machines = l.readMachines(t, w)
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

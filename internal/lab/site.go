package lab

import (
	"cmp"
	"time"
	_ "time/tzdata" // a server may have no zone files
)

func readSite(top table, dir string) Site {
	name := cmp.Or(shortName.read(top.get("site")), "default")
	return Site{
		Name:       name,
		Timezone:   readTimezone(top.get("timezone")),
		StateDir:   readStateDir(top, dir),
		ApplyEvery: top.get("apply_every").timeout(0),
		Uplink:     readUplink(top.get("uplink"), name),
		Sharing:    readSharing(top.get("sharing")),
		Serve:      readServe(top.get("serve"), dir),
		Hosts:      readHosts(top.get("hosts")),
		Rebalance:  readRebalance(top.get("rebalance")),
	}
}

func readStateDir(top table, dir string) string {
	path, _ := top.get("state_dir").text()
	return resolve(dir, cmp.Or(path, defaultStateDir))
}

func readTimezone(v value) string {
	zone, ok := v.text()
	if !ok {
		return ""
	}
	// "Local" would mean one thing to cron and another on a laptop.
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		v.failf(`unknown time zone %s; write it like "Europe/London"`, quote(zone))
	}
	return zone
}

func readUplink(v value, site string) Uplink {
	t := v.table("subnet", "deny")
	subnet, ok := t.get("subnet").subnet(28)
	if !ok {
		subnet = defaultUplink(site)
	}
	return Uplink{Subnet: subnet, Deny: t.get("deny").prefixes()}
}

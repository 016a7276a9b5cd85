package lab

import (
	"cmp"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"time"
)

// DefaultRebalance is what an empty [rebalance] table means. Its words and its
// minimum gain are those of package balance.
var DefaultRebalance = Rebalance{Aim: "even", By: "promised", Strategy: "optimiser", MinGain: 0.005, MaxMoves: 10, Cooldown: 24 * time.Hour}

// No part may begin with a dash, which ssh would take for an option.
var (
	machineName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)
	onlyNumbers = regexp.MustCompile(`^[0-9.]+$`)
	loginParts  = regexp.MustCompile(`^(?:[A-Za-z0-9_][A-Za-z0-9_.@-]*@)?(?:\[([^\]]*)\]|([^:@]+))(?::([0-9]+))?$`)
)

// readMoving adds the keys that say how pods reach a host, and how it is powered.
func readMoving(t table, h *Host) {
	h.MigrationAddress = readMigrationAddress(t.get("migration_address"))
	h.MigrationTLS = t.get("migration_tls").boolean()
	h.SSH = readLogin(t.get("ssh"))
	h.MaxMoves = int(t.get("max_moves").integer(1, maxHostMoves))

	sleep, wake := t.get("sleep"), t.get("wake")
	h.Sleep, _ = sleep.text()
	h.Wake, _ = wake.text()
	switch {
	case sleep.present() && wake.missing():
		sleep.fail(`needs "wake" too, the command that powers the host up again`)
	case wake.present() && sleep.missing():
		wake.fail(`needs "sleep" too, the command that powers the host down`)
	}
}

func readMigrationAddress(v value) string {
	s, ok := v.text()
	if !ok {
		return ""
	}
	if a, err := netip.ParseAddr(s); err == nil && !a.IsUnspecified() && !a.IsMulticast() && a.Zone() == "" {
		return a.Unmap().String()
	}
	if !isMachineName(s) {
		v.failf(`%s is not a host's IP address or name; write it like "10.9.0.1", with no port`, quote(s))
		return ""
	}
	return s
}

// isMachineName is false for an IP address, so that a mistyped one is not taken for a name.
func isMachineName(s string) bool { return machineName.MatchString(s) && !onlyNumbers.MatchString(s) }

func readLogin(v value) string {
	s, ok := v.text()
	if ok && !isLogin(s) {
		v.failf(`%s is not of the form [USER@]HOST[:PORT]; write it like "vclab@kvm1.example.edu", and put options in ssh's own configuration`, quote(s))
		return ""
	}
	return s
}

func isLogin(s string) bool {
	parts := loginParts.FindStringSubmatch(s)
	if parts == nil {
		return false
	}
	bracketed, bare, port := parts[1], parts[2], parts[3]
	if n, err := strconv.ParseUint(cmp.Or(port, "22"), 10, 16); err != nil || n == 0 {
		return false
	}
	if a, err := netip.ParseAddr(cmp.Or(bracketed, bare)); err == nil {
		return a.Zone() == "" && a.Is6() == (bracketed != "")
	}
	return isMachineName(bare)
}

func readRebalance(v value) *Rebalance {
	if !v.present() {
		return nil
	}
	t, r := v.table("above", "aim", "by", "strategy", "min_gain", "max_moves", "cooldown"), DefaultRebalance
	r.Above = t.get("above").notNegative(0)
	r.Aim = t.get("aim").choice(r.Aim, []string{"even", "fewest"})
	r.By = t.get("by").choice(r.By, []string{"promised", "use"})
	r.Strategy = t.get("strategy").choice(r.Strategy, []string{"optimiser", "gossip"})
	r.MinGain = t.get("min_gain").notNegative(r.MinGain)
	r.MaxMoves = cmp.Or(int(t.get("max_moves").integer(1, maxRebalanceMoves)), r.MaxMoves)
	// With no cooldown, max_moves would limit nothing.
	cooldown, _ := measure(t.get("cooldown"), ParseDuration, time.Minute, maxCooldown)
	r.Cooldown = cmp.Or(cooldown, r.Cooldown)
	return &r
}

func (v value) notNegative(fallback float64) float64 {
	n, ok := v.number()
	if !ok {
		return fallback
	}
	if n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		v.failf("must be a number, 0 or more, not %v", n)
	}
	return n
}

package roster

import "strings"

const (
	goneWords = "|withdrawn|withdraw|withdrew|withdrawal|dropped|drop|inactive|unavailable|suspended|deleted|removed|disabled|cancelled|canceled" +
		"|unenrolled|deregistered|rejected|expired|waitlist|waitlisted|waiting|baja|retirado|inactivo|suspendido|inactif|suspendu|desinscrit" +
		"|abgemeldet|inaktiv|gesperrt|"
	goneCodes    = "|w|wd|dd|dw|wl|"
	negations    = "|notenrolled|notregistered|notactive|notavailable|notcurrent|nolonger|nodisponible|"
	stayingWords = "|enrolled|registered|active|reinstated|reenrolled|readded|pending|requested|denied|reversed|not|"
	noWords      = "|no|n|false|0|non|nein|nee|nao|"
	yesWords     = "|yes|y|true|1|x|"

	otherRoles = "|teacher|teacherenrollment|editingteacher|instructor|lecturer|professor|faculty|ta|taenrollment|teachingassistant|grader" +
		"|designer|designerenrollment|coursebuilder|observer|observerenrollment|manager|administrator|admin|guest" +
		"|studentview|studentviewenrollment|teststudent|demostudent|preview|docente|enseignant|dozent|trainer|"
	testNames = "|teststudent|demostudent|previewuser|zzdemozzstudent|"
	testWords = "|test|prueba|teste|essai|prova|testteilnehmer|teststudent|testcursist|"
)

// isAbsent is whether a row's status or role says that it needs no seat. Only
// columns for that purpose count: never a name, a mark or a comment.
func (l *layout) isAbsent(r row) bool {
	for _, c := range l.columns {
		if c.meaning < status {
			continue
		}
		p := phraseOf(r.cell(c.index))
		var absent bool
		switch c.meaning {
		case status:
			absent = isGone(p) || p.is(goneCodes)
		case available:
			absent = isGone(p) || p.is(noWords)
		case departed:
			absent = isGone(p) || p.is(yesWords)
		case role:
			absent = p.is(otherRoles) || p.has(otherRoles) && !p.has("|student|learner|estudiante|etudiant|")
		}
		if absent {
			return true
		}
	}
	return false
}

// isGone leaves a seat to whoever is in doubt, as with "Registered, drop pending".
func isGone(p phrase) bool {
	return p.has(negations) || p.has(goneWords) && !p.has(stayingWords)
}

// isTestAccount is whether a platform made the row up. A name alone never
// suffices where the row has a login or address of its own.
func (l *layout) isTestAccount(r row, sample string) bool {
	account := ID(l.value(r, login))
	if account == "" {
		account = ID(l.value(r, address))
	}
	if strings.HasSuffix(account, "_previewuser") {
		return true
	}
	name := l.value(r, givenName) + " " + l.value(r, familyName)
	if full := l.value(r, fullName); full != "" {
		family, given, _ := strings.Cut(full, ",")
		name = given + " " + family
	}
	p := phraseOf(name)
	switch {
	case isHash(account):
		return p.has(testWords) || l.id.meaning == login && len(account) == 40 && sample != "" && !isHash(sample)
	case account == "":
		return p.is(testNames) || p.is("|estudiantedeprueba|etudianttest|testteilnehmer|")
	}
	return p.is(testNames) && phraseOf(account).has(testNames+"zzdemo|zzstudent|")
}

// isHash is whether a login is like the one that Canvas gives its Test Student.
func isHash(s string) bool { return len(s) >= 32 && only(s, digits+"abcdef") }

// isExcluded matches a row by whatever identifies it, so that even a student
// without an id can be excluded.
func (l *layout) isExcluded(r row, x exclusions) bool {
	if len(x.whole) == 0 {
		return false
	}
	own := identity(r.cell(l.id.index))
	if x.whole[own] || x.whole[ID(own)] || x.local[own] && l.value(r, address) == "" {
		return true
	}
	for _, c := range l.columns {
		// One system's number for a student may be another's number for someone else.
		clashes := c.meaning == number && l.id.meaning == number && own != ""
		if c.meaning.identifies() && !clashes && x.whole[identity(r.cell(c.index))] {
			return true
		}
	}
	return false
}

// exclusions holds each entry whole, and the local part of each address.
type exclusions struct{ whole, local map[string]bool }

func newExclusions(entries []string) exclusions {
	x := exclusions{map[string]bool{}, map[string]bool{}}
	for _, e := range entries {
		if ID(e) != "" {
			x.whole[identity(e)], x.local[ID(e)] = true, true
		}
	}
	return x
}

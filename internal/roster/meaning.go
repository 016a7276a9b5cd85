package roster

import "strings"

// meaning is what a column holds. Those that can give ids are in order of preference.
type meaning int

const (
	unknown meaning = iota
	login
	address
	number
	fullName
	givenName
	familyName
	status    // a word for the enrolment
	available // yes or no
	departed  // yes or no, the other way round
	role
	aside // known, and never an id
)

func (m meaning) identifies() bool { return m >= login && m <= number }

func (m meaning) names() bool { return m >= fullName && m <= familyName }

// headings gives each column its meaning: the first entry whose "whole" has the
// header, else the first whose "part" has some words of it. In "whole", earlier
// is preferred, so that the order of a file's columns never matters.
var headings = []struct {
	meaning     meaning
	whole, part string
}{
	{aside,
		"|section|sectionname|group|groups|team|level|integrationid|lastaccess|",
		"|github|advisor|adviser|tutor|instructor|teacher|lecturer|professor|supervisor|parent|guardian|emergency" +
			"|personal|private|alternate|alternative|secondary|home|other|partner|last|first|date|time|count|sent|verified" +
			"|comment|comments|note|notes|feedback|score|points|pts|grade|assignment|quiz|list|roster|report|export|exported|"},
	{login,
		"|sisloginid|loginid|login|loginname|username|userlogin|netid|networkid|uniqname|computingid|eid|usereid|logon|logonid|userid" +
			"|samaccountname|accountname|identifier|rosteridentifier|benutzername|anmeldename|benutzerkennung|nombredeusuario|usuario" +
			"|nomdutilisateur|identifiant|nomeutente|nomedeusuario|nomedeutilizador|gebruikersnaam|anvandarnamn|brukernavn|brugernavn|",
		"|login|username|netid|iniciodesesion|anmeldeid|deconnexion|"},
	{address,
		"|emailaddress|email|",
		"|email|emails|mail|emailaddress|emailadresse|emailadres|mailadresse|correo|courriel|epost|epostadress|"},
	{number,
		"|sisuserid|studentsisid|sisid|orgdefinedid|studentnumber|studentno|studentnum|studentidnumber|studentid|idnumber" +
			"|emplid|bannerid|universityid|campusid|matriculationnumber|registrationnumber|matrikelnummer|matricula|matricola" +
			"|numeroetudiant|numerodeid|numerodidentification|idnummer|studentnummer|uid|id|studentids|ids|", ""},
	{fullName, "|name|names|student|students|studentname|fullname|displayname|sortablename|preferredname|estudiante|alumno|etudiant|", ""},
	{givenName, "|firstname|givenname|forename|vorname|nombre|prenom|nome|voornaam|", ""},
	{familyName, "|lastname|surname|familyname|nachname|apellido|apellidos|nom|nomdefamille|cognome|sobrenome|achternaam|", ""},
	{status,
		"|status|statusnote|regstatus|studentstatus|coursestatus|classstatus|userstatus|accountstatus|rosterstatus|enrollment|enrolment" +
			"|enrollmentstate|enrolmentstate|workflowstate|state|registration|estado|statut|stato|situacao|",
		"|registrationstatus|enrollmentstatus|enrolmentstatus|enrlstatus|"},
	{available, "|availability|available|active|isactive|enrolled|registered|enabled|disponibilidad|disponible|disponibilite|verfugbarkeit|beschikbaarheid|", ""},
	{departed, "|withdrawn|dropped|suspended|inactive|", ""},
	{role, "|role|roles|rolename|courserole|enrollmenttype|rol|rolle|rollen|", ""},
}

// meaningOf reads a header. Of two columns with one meaning, the lower rank is preferred.
func meaningOf(header string) (m meaning, rank int) {
	p := phraseOf(header)
	for _, h := range headings {
		if rank := p.rank(h.whole); rank >= 0 {
			if h.meaning == address {
				rank = 0 // "Email" is no more the student's own than "Campus Email"
			}
			return h.meaning, rank
		}
	}
	// A number or a sentence marks an assignment or a title: "Login lab (501)".
	if hasDigit(header) || strings.Count(string(p), " ") > 7 || strings.HasSuffix(header, ":") || strings.Contains(header, "@") {
		return unknown, 0
	}
	for _, h := range headings {
		if p.has(h.part) {
			if h.meaning == address {
				return address, 0
			}
			return h.meaning, len(h.whole)
		}
	}
	return unknown, 0
}

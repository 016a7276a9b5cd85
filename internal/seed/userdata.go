package seed

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// mergeRule adds our lists to the lab's, and keeps any single setting that the
// lab made. cloud-init's own rule would replace the lab's users with ours.
const mergeRule = "list(append)+dict(no_replace,recurse_list)+str()"

type cloudConfig struct {
	// Users holds accounts, and the word "default".
	Users       []json.RawMessage `json:"users"`
	Passwords   passwords         `json:"chpasswd"`
	SSHPassword bool              `json:"ssh_pwauth"`
}

type account struct {
	Name     string `json:"name"`
	Password string `json:"plain_text_passwd"`
	Locked   bool   `json:"lock_passwd"`
	Sudo     string `json:"sudo"`
	Shell    string `json:"shell"`
}

type passwords struct {
	Expire bool       `json:"expire"`
	Users  []password `json:"users"`
}

type password struct {
	Name     string `json:"name"`
	Password string `json:"password"`
	Type     string `json:"type"`
}

func userData(c Config) ([]byte, error) {
	seat, err := jsonLine(account{Name: c.User, Password: c.Password, Sudo: "ALL=(ALL) NOPASSWD:ALL", Shell: "/bin/bash"})
	if err != nil {
		return nil, err
	}
	config := cloudConfig{
		Users: []json.RawMessage{seat},
		// If the account is also the image's default user, the image's settings win
		// and lock it. This runs later, and unlocks it.
		Passwords:   passwords{Users: []password{{c.User, c.Password, "text"}}},
		SSHPassword: true,
	}
	if c.UserData != "" {
		// The lab's text may count on the image's own user, as ssh_authorized_keys does.
		config.Users = append(config.Users, json.RawMessage(`"default"`))
	}
	line, err := jsonLine(config)
	if err != nil {
		return nil, err
	}
	ours := "#cloud-config\n" + string(line)
	if c.UserData == "" {
		return []byte(ours), nil
	}
	// Ours comes last, because it is the later part's rule that merges the two.
	return multipart(labPart(c.UserData), part("Content-Type: text/cloud-config\nMerge-Type: "+mergeRule, ours)), nil
}

func labPart(text string) string {
	first, _, _ := strings.Cut(text, ":")
	if strings.EqualFold(first, "Content-Type") || strings.EqualFold(first, "MIME-Version") {
		return text // already MIME, with its own headers
	}
	// cloud-init tells the kind of a plain part from its first line.
	return part("Content-Type: text/plain", text)
}

// part leaves ASCII readable. cloud-init garbles any other text unless it is encoded.
func part(headers, body string) string {
	if !strings.ContainsFunc(body, func(r rune) bool { return r > unicode.MaxASCII || r == '\r' }) {
		return headers + "\n\n" + body
	}
	lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(body)), 76))
	return headers + "\nContent-Transfer-Encoding: base64\n\n" + string(bytes.Join(lines, []byte("\n")))
}

// multipart joins parts that have their headers, which mime/multipart cannot do.
func multipart(parts ...string) []byte {
	// No text contains its own digest.
	boundary := fmt.Sprintf("vclab-%.16x", sha256.Sum256([]byte(strings.Join(parts, ""))))
	b := fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n", boundary)
	for _, p := range parts {
		b = fmt.Appendf(b, "\n--%s\n%s", boundary, p)
	}
	return fmt.Appendf(b, "\n--%s--\n", boundary)
}

var seatPassword = regexp.MustCompile(`"plain_text_passwd":("(?:[^"\\]|\\.)*")`)

// Password returns the seat's password from a seed that ISO made, or "". An ISO
// keeps each file whole, and the seat's account comes after any of the lab's.
func Password(iso []byte) string {
	var password string
	if found := seatPassword.FindAllSubmatch(iso, -1); len(found) > 0 {
		_ = json.Unmarshal(found[len(found)-1][1], &password) // if it is damaged, there is none
	}
	return password
}

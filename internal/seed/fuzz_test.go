package seed

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzPasswordIsReadBack(f *testing.F) {
	f.Add(`a"b\`, "#cloud-config\nusers: [{\"plain_text_passwd\":\"the lab's\"}]\n")
	f.Add("abcd-efgh", "#!/bin/sh\necho '\"plain_text_passwd\":\"'")
	f.Fuzz(func(t *testing.T, password, userData string) {
		// vclab makes every password itself, of ASCII. Any other would be encoded.
		password = strings.Map(func(r rune) rune { return r & unicode.MaxASCII }, password)
		iso, err := ISO(Config{InstanceID: "i", Hostname: "h", User: "student", Password: password, UserData: userData})
		if got := Password(iso); err == nil && got != password {
			t.Errorf("got %q", got)
		}
	})
}

package lab

import (
	"errors"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// userDataStarts are the beginnings by which cloud-init knows what to do with
// a text. It ignores any other with only a line in the guest's log.
var userDataStarts = []string{"#cloud-config", "#!", "#include", "#cloud-boothook", "#part-handler", "## template: jinja"}

// readUserData reads the text itself or, if it is a single line that is no
// such text, the file that it names.
func readUserData(v value, dir string) string {
	text, ok := as[string](v, "text in quotes")
	if !ok {
		return ""
	}
	origin := ""
	if line := strings.TrimSpace(text); !strings.Contains(line, "\n") && !strings.HasPrefix(line, "#") {
		if _, ok := v.text(); !ok {
			return ""
		}
		path := resolve(dir, line)
		origin = path + ": "
		var err error
		if text, err = readText(path, MaxUserData); err != nil {
			v.fail(origin + err.Error())
			return ""
		}
	}
	text = dedent(text)
	if err := checkUserData(text); err != nil {
		v.fail(origin + err.Error())
	}
	return text
}

// dedent drops leading blank lines, and the first line's indent from every line:
// text is often indented to match the lab.toml around it.
func dedent(text string) string {
	blank := text[:len(text)-len(strings.TrimLeft(text, " \t\n"))]
	start := strings.LastIndexByte(blank, '\n') + 1
	var b strings.Builder
	for line := range strings.Lines(text[start:]) {
		b.WriteString(strings.TrimPrefix(line, blank[start:]))
	}
	return b.String()
}

func checkUserData(text string) error {
	first, _, _ := strings.Cut(text, "\n")
	first = strings.ToLower(first)
	begins := func(start string) bool { return strings.HasPrefix(first, start) }
	switch {
	case len(text) > int(MaxUserData):
		return fmt.Errorf("larger than the limit of %s", MaxUserData)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("is not UTF-8 text")
	case begins("#cloud-config") && !begins("#cloud-config-"):
		return checkCloudConfig(text)
	case slices.ContainsFunc(userDataStarts, begins):
		return nil
	case (begins("content-type:") || begins("mime-version:")) && isMultipart(text):
		return nil
	}
	return errors.New(`cloud-init would ignore this; begin it with a line such as "#cloud-config" or "#!/bin/sh"`)
}

func isMultipart(text string) bool {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return false
	}
	kind, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	return err == nil && strings.HasPrefix(kind, "multipart/") && parameters["boundary"] != ""
}

// checkCloudConfig reads nodes and not values, so that no alias is expanded.
func checkCloudConfig(text string) error {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		return fmt.Errorf("is not valid YAML: %s", clip(strings.TrimPrefix(err.Error(), "yaml: "), 200))
	}
	if len(doc.Content) == 0 {
		return nil
	}
	top := doc.Content[0]
	if top.Kind != yaml.MappingNode {
		return errors.New(`a #cloud-config must consist of "key: value" settings`)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(top.Content, 2) {
		key, setting := pair[0], pair[1]
		if seen[key.Value] && key.Value != "<<" {
			return fmt.Errorf("has %s again on its line %d, and cloud-init would drop the first", quote(key.Value), key.Line)
		}
		seen[key.Value] = true
		if key.Value == "users" && setting.Kind != yaml.SequenceNode && setting.Kind != yaml.AliasNode {
			return fmt.Errorf(`"users" on its line %d must be a list, so that the seat's account can be added`, key.Line)
		}
	}
	return nil
}

package lab

import (
	"maps"
	"slices"
)

// table is a value whose keys have been checked. To add a key to lab.toml, list
// it in the call of value.table and read it with get.
type table struct {
	value
	fields map[string]any
	// misspelt are the keys that an unknown key was probably meant to be.
	misspelt map[string]bool
	// doubtful is set if any absent key could be down to a reported fault.
	doubtful bool
}

func (v value) isTable() bool {
	_, ok := v.raw.(map[string]any)
	return ok
}

func (v value) anyTable() table {
	fields, ok := v.raw.(map[string]any)
	if !ok {
		v.mistyped("a table")
	}
	return table{value: v, fields: fields, doubtful: !ok && !v.missing()}
}

// table reads a table that may have only the given keys. An absent one is empty.
func (v value) table(keys ...string) table {
	t := v.anyTable()
	t.misspelt = map[string]bool{}
	for name := range t.fields {
		if slices.Contains(keys, name) {
			continue
		}
		unknown := t.get(name)
		meant, found := meantKey(name, keys)
		switch {
		case len(v.key) > 0 && slices.Contains(siteSettings, name):
			unknown.fail("belongs at the top of the file, before the first [table]")
		case found:
			t.misspelt[meant] = true
			unknown.failf("unknown key; did you mean %q?", meant)
		default:
			t.doubtful = true
			unknown.failf("unknown key%s", advice(name, keys))
		}
	}
	return t
}

// entries reads a table whose keys are names that the admin chose, sorted.
func (v value) entries(most int) []value {
	t := v.anyTable()
	if len(t.fields) > most {
		v.failf("has %d entries; the limit is %d", len(t.fields), most)
		return nil
	}
	var entries []value
	for _, name := range slices.Sorted(maps.Keys(t.fields)) {
		entries = append(entries, t.get(name))
	}
	return entries
}

func (t table) get(name string) value {
	v := value{raw: t.fields[name], key: append(slices.Clip(t.key), name), at: t.at, faults: t.faults}
	v.excused = !v.present() && (t.doubtful || t.misspelt[name])
	if at := t.at.below[name]; at != nil && v.present() {
		v.at = at
	}
	return v
}

package typing

import (
	"encoding/json"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// An Outline is all that some JSON values hold, with nothing merged or widened. If it
// fits a nested type, DuckDB can read each value in one pass, where Parser.Value
// parses it again at every level.
type Outline struct {
	booleans, strings, integers, fractions bool
	// irregular stands for whatever no type is sure to hold.
	irregular bool
	element   *Outline
	members   map[string]*Outline
}

// Add takes in a decoded result of DuckDB's json_structure.
func (o *Outline) Add(structure any) {
	switch s := structure.(type) {
	case map[string]any:
		o.addMembers(s)
	case []any:
		if o.element == nil {
			o.element = &Outline{}
		}
		o.element.Add(s[0])
	case string:
		switch s {
		case "NULL":
		case "BOOLEAN":
			o.booleans = true
		case "VARCHAR":
			o.strings = true
		case "BIGINT", "UBIGINT", "HUGEINT":
			o.integers = true
		case "DOUBLE":
			o.fractions = true
		default:
			o.irregular = true
		}
	}
}

func (o *Outline) addMembers(members map[string]any) {
	if o.members == nil {
		o.members = map[string]*Outline{}
	}
	for key, structure := range members {
		if o.irregular = o.irregular || len(o.members) > MaxFields; o.irregular {
			return
		}
		if o.members[key] == nil {
			o.members[key] = &Outline{}
		}
		o.members[key].Add(structure)
	}
}

// Fits reports whether a type is nested, and has a place of the same kind for all
// that was added. A nil outline fits nothing.
func (o *Outline) Fits(t schema.Type) bool { return o != nil && isNested(t) && o.fits(t) }

func (o *Outline) fits(t schema.Type) bool {
	switch {
	case o.irregular,
		o.booleans && t.Kind != schema.Boolean,
		o.strings && t.Kind != schema.String,
		o.integers && t.Kind != schema.Long && t.Kind != schema.Double,
		o.fractions && t.Kind != schema.Double,
		o.element != nil && (t.Kind != schema.Array || !o.element.fits(*t.Element)),
		o.members != nil && t.Kind != schema.Struct:
		return false
	}
	for key, member := range o.members {
		if i := t.Fields.Index(key); i < 0 || t.Fields[i].Name != key || !member.fits(t.Fields[i].Type) {
			return false
		}
	}
	return true
}

// hugeNumber finds what an outline does not show: a number that may be too long for its type.
const hugeNumber = `[\[:,]-?(\d{16}|[\d.]+[eE])`

// Outlined gives Value and Misfit for text whose outline fits the type.
func (p Parser) Outlined(text string, t schema.Type) (value, misfit string) {
	structure, _ := json.Marshal(t.DuckDB()) // a string always marshals
	unsure := "regexp_matches(" + text + ", " + duck.String(hugeNumber) + ")"
	value = "CASE WHEN " + unsure + " THEN " + p.Value(text, t) + " ELSE json_transform(" + text + ", " + duck.String(string(structure)) + ") END"
	return value, when(unsure, p.misfit(text, t, 0))
}

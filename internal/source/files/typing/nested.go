package typing

import (
	"fmt"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// Members is a list of the texts that a JSON object has under the given keys.
func Members(object string, keys []string) string {
	pointers := make([]string, len(keys))
	for i, key := range keys {
		pointers[i] = Pointer(key)
	}
	return "json_extract_string(" + object + ", " + duck.Strings(pointers) + ")"
}

// ExactMember is the text that an object has under a key, with all the digits of
// its numbers. DuckDB passes JSON numbers through doubles, so if any is too long
// for one they are first put in quotes; otherwise the usual text will do.
func ExactMember(object, key, usual string) string {
	// Each match runs up to a number outside a string, and the added 0 ends the last.
	quoted := "regexp_replace('[' || " + object + ` || ',0]', '((?:"(?:[^"\\]|\\.)*"|[^"\d-])*)(-?\d[\d.eE+-]*)', '\1"\2"', 'g')`
	return fmt.Sprintf(`CASE WHEN regexp_matches(%s, '[\d.]{17}') THEN coalesce(TRY(json_extract_string(%s, %s)), %s) ELSE %[4]s END`,
		object, quoted, duck.String("/0"+Pointer(key)), usual)
}

// Pointer is the JSON pointer of an object's key.
func Pointer(key string) string { return "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }

func isNested(t schema.Type) bool {
	return t.Kind == schema.Struct || t.Kind == schema.Array || t.Kind == schema.Map
}

// value takes nested JSON apart one level at a time, down to the text of each
// leaf. The depth keeps the names of nested lambdas apart.
func (p Parser) value(text string, t schema.Type, depth int) string {
	item := fmt.Sprintf("item%d", depth)
	switch t.Kind {
	case schema.Struct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = field.Quoted() + " := " + p.value(fmt.Sprintf("%s[%d]", item, i+1), field.Type, depth+1)
		}
		return when(isJSON(text, t), with(item, Members(text, t.Fields.Names()), "struct_pack("+strings.Join(fields, ", ")+")"))
	case schema.Array:
		return when(isJSON(text, t), each(item, elements(text, t), p.value(item, *t.Element, depth+1)))
	case schema.Map:
		keys := each(item, "json_keys("+text+")", p.value(item, *t.Key, depth+1))
		values := each(item, elements(text, t), p.value(item, *t.Element, depth+1))
		return when(isJSON(text, t), when(p.keysFit(text, t, depth), "map("+keys+", "+values+")"))
	default:
		return p.scalar(text, t)
	}
}

func (p Parser) misfit(text string, t schema.Type, depth int) string {
	if t.Kind == schema.String {
		return "false"
	}
	if !isNested(t) {
		return when(p.scalar(text, t)+" IS NULL", "trim("+text+") <> ''")
	}
	item := fmt.Sprintf("item%d", depth)
	var inside string
	if t.Kind == schema.Struct {
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = p.misfit(fmt.Sprintf("%s[%d]", item, i+1), field.Type, depth+1)
		}
		inside = with(item, Members(text, t.Fields.Names()), "list_contains(["+strings.Join(fields, ", ")+"], true)")
		if !p.IgnoreExtraFields {
			inside += " OR NOT list_has_all(" + duck.Strings(t.Fields.Names()) + ", json_keys(" + text + "))"
		}
	} else {
		inside = "list_contains(" + each(item, elements(text, t), p.misfit(item, *t.Element, depth+1)) + ", true)"
		if t.Kind == schema.Map {
			inside += " OR NOT " + p.keysFit(text, t, depth)
		}
	}
	return "CASE WHEN " + isJSON(text, t) + " THEN " + inside + " ELSE " + text + " <> '' END"
}

// keysFit is false if two keys of a map are equal, or one is not of its type.
func (p Parser) keysFit(text string, t schema.Type, depth int) string {
	item, keys := fmt.Sprintf("item%d", depth), "json_keys("+text+")"
	return "(list_unique(" + each(item, keys, p.value(item, *t.Key, depth+1)) + ") = len(" + keys + "))"
}

func isJSON(text string, t schema.Type) string {
	opening := "'{'"
	if t.Kind == schema.Array {
		opening = "'['"
	}
	return "prefix(" + text + ", " + opening + ") AND json_valid(" + text + ")"
}

func elements(text string, t schema.Type) string {
	if t.Kind == schema.Array {
		return "json_extract_string(" + text + ", '$[*]')"
	}
	return "json_extract_string(" + text + ", '$.*')"
}

func each(name, list, body string) string {
	return "list_transform(" + list + ", lambda " + name + ": " + body + ")"
}

func with(name, value, body string) string {
	return "invoke(lambda " + name + ": " + body + ", " + value + ")"
}

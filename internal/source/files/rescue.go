package files

import (
	"fmt"
	"strings"

	"sluice/internal/source/files/typing"
)

// noField stands for the field of an input that has none.
const noField = -1

// losses gathers the inputs whose values a conversion may fail to keep.
type losses struct {
	columns []string // each is NULL, or the lost value as JSON
	names   []string
	fields  []int
}

func (ls *losses) add(in *input, field int, condition string) {
	ls.columns = append(ls.columns, fmt.Sprintf("%s AS lost%d", when(condition, in.asJSON()), len(ls.columns)))
	ls.names, ls.fields = append(ls.names, in.name), append(ls.fields, field)
}

// summarize adds the columns misfits and rescued to a relation. A mark such as n/a
// is rescued, but is no misfit: it says nothing against the field's type.
func (ls *losses) summarize(from string) string {
	names := make([]string, len(ls.columns))
	for i := range names {
		names[i] = fmt.Sprintf("lost%d", i)
	}
	all, field := strings.Join(names, ", "), constant(ls.fields, "INTEGER")+"[i]"
	// A blank string is no loss to a typed field.
	lost := fmt.Sprintf(`list_transform([%s], lambda value, i: CASE WHEN %s = %d OR NOT regexp_full_match(value, '"\s*"') THEN value END)`, all, field, noField)
	misfit := when(fmt.Sprintf("%s <> %d AND NOT %s", field, noField, typing.IsMissing("json_extract_string(value, '$')")), "CAST("+field+" AS VARCHAR)")

	from = layer(from, append([]string{"*"}, ls.columns...))
	from = layer(from, []string{"*", when("coalesce("+all+") IS NOT NULL", lost) + " AS lost"})
	return layer(from, []string{
		"*", when("lost IS NOT NULL", joined("lost", misfit)) + " AS misfits", when("lost IS NOT NULL", members(ls.names, "lost")) + " AS rescued",
	})
}

// members spells the inside of a JSON object, given a list of JSON values.
func members(names []string, values string) string {
	return joined(values, "CAST(to_json("+constant(names, "VARCHAR")+"[i]) AS VARCHAR) || ':' || value")
}

// joined puts commas between what item, over value and its index i, makes of a
// list. It leaves out NULLs, and is NULL if nothing is left.
func joined(list, item string) string {
	return "nullif(list_aggregate(list_transform(" + list + ", lambda value, i: " + item + "), 'string_agg', ','), '')"
}

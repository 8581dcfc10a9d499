package outbox

import (
	"fmt"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// cellsQuery selects each row of query as sink.Row.Cells.
func cellsQuery(query string, columns schema.Columns) string {
	cells := columns.Join(func(c schema.Column) string { return asJSON(c.Quoted(), c.Type, 0) })
	return "SELECT concat_ws(chr(9), " + cells + ") FROM (" + query + "\n)"
}

// asJSON is the SQL that spells a value in JSON. DuckDB's to_json will not do
// for all types: it rounds decimals, escapes binary in its own way and writes NaN.
func asJSON(value string, of schema.Type, depth int) string {
	return "coalesce(" + asJSONUnlessNull(value, of, depth) + ", 'null')"
}

func asJSONUnlessNull(value string, of schema.Type, depth int) string {
	text := "CAST(" + value + " AS VARCHAR)"
	item := fmt.Sprintf("%sitem%d", schema.InternalPrefix, depth)
	each := func(list, spelled string) string {
		return "array_to_string(list_transform(" + list + ", lambda " + item + ": " + spelled + "), ',')"
	}
	switch of.Kind {
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long:
		return text
	case schema.Decimal:
		if of.Precision == of.Scale { // DuckDB writes no digit before the point
			return `regexp_replace(` + text + `, '^(-?)\.', '\10.')`
		}
		return text
	case schema.Float, schema.Double:
		return fmt.Sprintf(`CASE WHEN isfinite(%[1]s) THEN %[2]s WHEN isnan(%[1]s) THEN '"NaN"'
			WHEN %[1]s > 0 THEN '"Infinity"' WHEN %[1]s < 0 THEN '"-Infinity"' END`, value, text)
	case schema.Binary:
		return `'"' || base64(` + value + `) || '"'`
	case schema.Timestamp:
		return fmt.Sprintf(`CASE WHEN isfinite(%[1]s) THEN strftime(make_timestamp(epoch_us(%[1]s)), '"%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ"')
			ELSE '"' || %[2]s || '"' END`, value, text)
	case schema.Array:
		return "'[' || " + each(value, asJSON(item, *of.Element, depth+1)) + " || ']'"
	case schema.Map:
		key := asJSON("struct_extract("+item+", 'key')", *of.Key, depth+1)
		label := "CAST(to_json(json_extract_string(" + key + ", '$')) AS VARCHAR)"
		if of.Key.Kind == schema.Decimal { // which must not pass through a JSON number
			label = `'"' || ` + key + ` || '"'`
		}
		entry := label + " || ':' || " + asJSON("struct_extract("+item+", 'value')", *of.Element, depth+1)
		return "'{' || " + each("map_entries("+value+")", entry) + " || '}'"
	case schema.Struct:
		members := make([]string, len(of.Fields))
		for i, field := range of.Fields {
			name := duck.String(field.Name)
			members[i] = "CAST(to_json(" + name + ") AS VARCHAR) || ':' || " + asJSON("struct_extract("+value+", "+name+")", field.Type, depth)
		}
		return "CASE WHEN " + value + " IS NOT NULL THEN concat('{', " + strings.Join(members, ", ',', ") + ", '}') END"
	default:
		return "CAST(to_json(" + text + ") AS VARCHAR)"
	}
}

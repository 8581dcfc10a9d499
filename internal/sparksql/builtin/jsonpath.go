package builtin

import (
	"regexp"
	"slices"
	"strings"
)

// pathStep matches one step of a JSON path: .name, .`name`, ['name'], [0] or [*].
var pathStep = regexp.MustCompile("^(?:\\.`([^`]*)`|\\.([^.\\[]+)|\\['([^']*)'\\]|\\[(\\d+|\\*)\\])")

type jsonStep struct {
	key     string // empty for an index
	anyCase bool
	duckDB  string
}

func (c *call) jsonPath(v Value) []jsonStep {
	path := c.text(v, "path")
	rest, ok := strings.CutPrefix(path, "$")
	var steps []jsonStep
	for ok && rest != "" {
		parts := pathStep.FindStringSubmatch(rest)
		if ok = parts != nil; ok {
			step := jsonStep{key: parts[1] + parts[2] + parts[3], anyCase: parts[3] == "", duckDB: "[" + parts[4] + "]"}
			if parts[4] == "" {
				step.duckDB = `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(step.key) + `"`
			}
			steps, rest, ok = append(steps, step), rest[len(parts[0]):], parts[4]+step.key != ""
		}
	}
	if !ok {
		c.fail("%q is not a JSON path such as $.a.b[0]", path)
	}
	return steps
}

func duckDBPath(steps []jsonStep) Value {
	return Text("$" + strings.Join(mapped(steps, func(s jsonStep) string { return s.duckDB }), ""))
}

func hasWildcard(steps []jsonStep) bool {
	return slices.ContainsFunc(steps, func(s jsonStep) bool { return s.duckDB == "[*]" })
}

func jsonAtPath(c *call, a []Value) Value {
	steps := c.jsonPath(a[1])
	if hasWildcard(steps) {
		return c.sql(stringType, "invoke(lambda #all: CAST(CASE WHEN len(#all) = 1 THEN list_extract(#all, 1) WHEN len(#all) > 1 THEN to_json(#all) END AS VARCHAR), "+
			"TRY(json_extract($1, $2)))", a[0], duckDBPath(steps))
	}
	return c.sql(stringType, "TRY(json_extract_string($1, $2))", a[0], duckDBPath(steps))
}

// jsonAtColonPath tries the path as written, and only then looks for its keys in another case.
func jsonAtColonPath(c *call, a []Value) Value {
	steps := c.jsonPath(a[1])
	if hasWildcard(steps) {
		return c.sql(stringType, "CAST(to_json(TRY(json_extract($1, $2))) AS VARCHAR)", a[0], duckDBPath(steps))
	}
	return c.let(a[0], func(text Value) Value {
		found := c.sql(scratchType, "TRY_CAST($1 AS JSON)", text)
		for _, step := range steps {
			if step.key == "" || !step.anyCase {
				found = c.sql(scratchType, "json_extract($1, $2)", found, duckDBPath([]jsonStep{step}))
				continue
			}
			found = c.sql(scratchType, "json_extract($1, '/' || replace(replace(list_extract(list_filter(json_keys($1), lambda #key: lower(#key) = lower($2)), 1), "+
				"'~', '~0'), '/', '~1'))", found, Text(step.key))
		}
		return c.sql(stringType, "coalesce($1, json_extract_string($2, '$'))", jsonAtPath(c, []Value{text, a[1]}), found)
	})
}

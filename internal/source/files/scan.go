package files

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// scan is the rows of some files that have the same columns.
type scan struct {
	files []*stagedFile
	// from is a relation with the columns file (an index in the load) and line, and
	// those that the inputs use.
	from   string
	inputs []input
}

// input is one column as the files have it. Its strings are SQL over scan.from.
type input struct {
	name string
	text string
	// json is the value as it is rescued, if that is not just its text.
	json string
	// typed is the value as the type seen, if the format stores types.
	typed string
	// seen is the type that the format shows. It has no kind if all is text.
	seen schema.Type
	// outline is that of its values, if they are JSON.
	outline *typing.Outline
	// A name matches a field's ignoring case. An exact one must have the same case,
	// and a loose one may also differ in spaces and underscores.
	exact, loose bool
	partition    bool
	// origin is the first file that has the column, if not all of them do.
	origin *stagedFile
}

func (in input) asJSON() string {
	return "CAST(" + cmp.Or(in.json, "to_json("+in.text+")") + " AS VARCHAR)"
}

// bind returns each field's input, or nil, and the inputs that no field takes.
func (s *scan) bind(fields []field) (bound []*input, unknown []*input) {
	bound = make([]*input, len(fields))
	for i := range s.inputs {
		unknown = append(unknown, &s.inputs[i])
	}
	for _, pass := range []struct {
		key     func(string) string
		applies func(*input) bool
	}{
		{func(name string) string { return name }, func(*input) bool { return true }},
		{strings.ToLower, func(in *input) bool { return !in.exact }},
		{looseName, func(in *input) bool { return in.loose }},
	} {
		free := map[string]int{}
		for i, f := range slices.Backward(fields) {
			if bound[i] == nil {
				free[pass.key(f.Name)] = i
			}
		}
		unknown = slices.DeleteFunc(unknown, func(in *input) bool {
			i, found := free[pass.key(in.name)]
			if found = found && bound[i] == nil && pass.applies(in); found {
				bound[i] = in
			}
			return found
		})
	}
	return bound, unknown
}

// partition is a folder named as name=value.
type partition struct{ name, value string }

func (r *reader) partitions(file *stagedFile) []partition {
	list, chosen := r.Values["partitionColumns"]
	var found []partition
	for folder := range strings.SplitSeq(path.Dir(file.Key), "/") {
		name, value, ok := strings.Cut(folder, "=")
		if !ok || name == "" || chosen && !slices.ContainsFunc(strings.Split(list, ","), func(n string) bool { return strings.EqualFold(strings.TrimSpace(n), name) }) {
			continue
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		found = append(found, partition{validText(name), validText(value)})
	}
	return found
}

var shortNumber = regexp.MustCompile(`^\d{0,2}$`)

// addPartitions gives the scan an input for each partition that is not also a
// column in its files.
func (l *load) addPartitions(s *scan) {
	var names []string
	values := map[string][]string{}
	for _, file := range s.files {
		for _, p := range l.partitions(file) {
			if values[p.name] == nil {
				names, values[p.name] = append(names, p.name), make([]string, len(l.files))
			}
			values[p.name][file.index] = p.value
		}
	}
	for _, name := range names {
		if slices.ContainsFunc(s.inputs, func(in input) bool { return strings.EqualFold(in.name, name) }) {
			continue
		}
		text := "nullif(" + constant(values[name], "VARCHAR") + "[file + 1], '')"
		i := l.fields.index(name)
		numeric := i < 0 && l.Bool("inferColumnTypes") && !l.hints.fixes(name) || i >= 0 && typing.IsNumber(l.fields[i].Type.Kind)
		if numeric && !slices.ContainsFunc(values[name], func(v string) bool { return !shortNumber.MatchString(v) }) {
			text = "CAST(CAST(" + text + " AS INTEGER) AS VARCHAR)" // month=01 is a number, unlike zip=01234
		}
		s.inputs = append(s.inputs, input{name: name, text: text, partition: true})
	}
}

// groupBy keeps the order of the items in each group, and of the groups' first items.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	places := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// fileIndex turns DuckDB's index among the files of one scan into the load's.
func fileIndex(files []*stagedFile) string {
	if isRun(files) {
		return "CAST(file_index AS INTEGER) + " + strconv.Itoa(files[0].index)
	}
	indexes := make([]int, len(files))
	for i, file := range files {
		indexes[i] = file.index
	}
	return constant(indexes, "INTEGER") + "[CAST(file_index AS INTEGER) + 1]"
}

func isRun(files []*stagedFile) bool { return files[len(files)-1].index-files[0].index == len(files)-1 }

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// paths lists the staged copies for DuckDB, which takes every path as a glob.
func paths(files []*stagedFile) string {
	list := make([]string, len(files))
	for i, file := range files {
		list[i] = globEscaper.Replace(file.path)
	}
	return duck.Strings(list)
}

// constant is a DuckDB list written as one literal, which costs far less to plan
// than a literal for each item.
func constant[T string | int | int64](items []T, duckType string) string {
	text, _ := json.Marshal(items) // these types always marshal
	return fmt.Sprintf(`from_json(%s, '["%s"]')`, duck.String(string(text)), duckType)
}

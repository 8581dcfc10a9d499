package files

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/schema"
)

// columnNames names a layout's columns as Spark does. With a schema they go by
// position, unless the header shows that their order or number is another.
func (r *reader) columnNames(file *stagedFile) []string {
	cells, declared := file.layout.names, r.declaredInFiles(file)
	inPlace := len(cells) == len(declared)
	names, uses := make([]string, len(cells)), map[string]int{}
	for i, cell := range cells {
		if at := looseIndex(declared, cell); at >= 0 && at != i {
			inPlace = false
		}
		uses[strings.ToLower(cell)]++
	}
	if inPlace {
		return declared.Names()
	}
	for i, cell := range cells {
		switch {
		case cell == "":
			names[i] = fmt.Sprintf("_c%d", i)
		case uses[strings.ToLower(cell)] > 1:
			names[i] = fmt.Sprintf("%s%d", cell, i)
		default:
			names[i] = strings.Join(strings.Fields(cell), " ")
		}
	}
	return names
}

// declaredInFiles is the given schema without the columns that come from elsewhere.
func (r *reader) declaredInFiles(file *stagedFile) schema.Columns {
	partitions := r.partitions(file)
	return slices.DeleteFunc(slices.Clone(r.declared), func(c schema.Column) bool {
		return strings.EqualFold(c.Name, r.Values["columnNameOfCorruptRecord"]) ||
			slices.ContainsFunc(partitions, func(p partition) bool { return strings.EqualFold(p.name, c.Name) })
	})
}

var nameSpacing = strings.NewReplacer(" ", "", "_", "", "\u00a0", "")

// looseName is the same for the ways in which people retype a header.
func looseName(name string) string { return strings.ToLower(nameSpacing.Replace(name)) }

func looseIndex(columns schema.Columns, name string) int {
	if i := columns.Index(name); i >= 0 || name == "" {
		return i
	}
	name = looseName(name)
	return slices.IndexFunc(columns, func(c schema.Column) bool { return looseName(c.Name) == name })
}

package builtin

import (
	"fmt"
	"strings"
)

// Reference describes every function in Markdown, a table for each family.
func Reference() string {
	var out strings.Builder
	cell := strings.NewReplacer("|", `\|`)
	for _, family := range families() {
		fmt.Fprintf(&out, "\n### %s\n\n| Name | Arguments and result | Meaning |\n|---|---|---|\n", family.title)
		for _, f := range family.functions {
			forms := mapped(f.forms, func(f form) string {
				if i := f.index(f.returns); i >= 0 {
					f.returns = "type of " + f.returns
				}
				return "`(" + f.signature + ") → " + f.returns + "`"
			})
			fmt.Fprintf(&out, "| `%s` | %s | %s |\n", cell.Replace(strings.Join(f.names, "`, `")), strings.Join(forms, "<br>"), cell.Replace(f.doc))
		}
	}
	return out.String()
}

package files_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sluice/internal/source/files"
)

func TestDocsListTheOptions(t *testing.T) {
	const path, heading = "../../../docs/files.md", "| Option | Default | Meaning |\n|---|---|---|\n"
	table := ""
	for _, spec := range files.Kind.Options {
		names := slices.DeleteFunc(append([]string{spec.Name}, spec.Aliases...), func(name string) bool { return strings.HasPrefix(name, "cloudFiles.") })
		byDefault, meaning := "", spec.Doc
		if spec.Default != "" {
			byDefault = "`" + spec.Default + "`"
		}
		if len(spec.Choices) > 0 {
			meaning += " Takes `" + strings.Join(spec.Choices, "`, `") + "`."
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", strings.Join(names, "`, `"), byDefault, meaning)
	}
	page, err := os.ReadFile(path)
	must(t, err)
	before, rest, _ := strings.Cut(string(page), heading)
	_, after, _ := strings.Cut(rest, "\n## ")
	if want := before + heading + table + "\n## " + after; *update {
		must(t, os.WriteFile(path, []byte(want), 0o600))
	} else if string(page) != want {
		t.Error("the table of options in docs/files.md is out of date; run this test with -update")
	}
}

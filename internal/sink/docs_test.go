package sink_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
	"sluice/internal/sink"
	"sluice/internal/sink/email"
	"sluice/internal/sink/kafka"
	"sluice/internal/sink/webhook"
)

func TestDocs_ListEachOptionAsDeclared(t *testing.T) {
	page, err := os.ReadFile("../../docs/sinks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []sink.Kind{email.Kind, kafka.Kind, webhook.Kind} {
		section := "## TYPE " + kind.Name + "\n\n| Option | Default | Meaning |\n|---|---|---|\n"
		for _, spec := range kind.Options {
			if slices.ContainsFunc(kafkaconfig.Options, func(shared option.Spec) bool { return shared.Name == spec.Name }) {
				continue // documented with read_kafka
			}
			if spec.Required {
				spec.Default = "required"
			}
			section += fmt.Sprintf("| `%s` | %s | %s |\n", spec.Name, spec.Default, spec.Doc)
		}
		if !strings.Contains(string(page), section+"\n") {
			t.Errorf("docs/sinks.md should have:\n\n%s", section)
		}
	}
}

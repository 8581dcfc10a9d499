package project

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

// Pipeline is pipeline.yml, with its defaults filled in.
type Pipeline struct {
	Name string
	// Catalog and Schema complete unqualified names. Both are in lower case.
	Catalog, Schema string
	Continuous      bool
	Schedule        *Schedule
	// Configuration holds the values of ${name}, exactly as written.
	Configuration map[string]string
	// TimeZone is that of timestamps written without one.
	TimeZone        string
	PublishInterval time.Duration
	IdleTimeout     time.Duration
	OnFailure       *OnFailure
	// Parallelism is the number of shards over which stateless flows are spread.
	Parallelism int
}

// MaxParallelism is the most shards that a pipeline can have.
const MaxParallelism = 64

// Pipeline reads pipeline.yml. Its error is fault.Findings, and comes with all
// that could be read, so that a check can go on to the SQL.
func (b Bundle) Pipeline() (Pipeline, error) {
	p := Pipeline{
		Schema: "default", Configuration: map[string]string{}, TimeZone: defaultZone,
		PublishInterval: 5 * time.Second, IdleTimeout: time.Minute, Parallelism: 1,
	}
	d, root, err := b.document(PipelineFile)
	if err != nil {
		return p, err
	}
	d.mapping(root, "a pipeline", fields{
		"name":             func(v *yaml.Node) { p.Name = d.name(v) },
		"catalog":          func(v *yaml.Node) { p.Catalog = strings.ToLower(d.name(v)) },
		"schema":           func(v *yaml.Node) { p.Schema = strings.ToLower(d.name(v)) },
		"mode":             func(v *yaml.Node) { p.Continuous = d.text(v, checkMode) == "continuous" },
		"schedule":         func(v *yaml.Node) { p.Schedule = d.schedule(v) },
		"configuration":    func(v *yaml.Node) { d.configuration(v, p.Configuration) },
		"timezone":         func(v *yaml.Node) { p.TimeZone = d.zone(v) },
		"publish_interval": func(v *yaml.Node) { p.PublishInterval = d.duration(v) },
		"idle_timeout":     func(v *yaml.Node) { p.IdleTimeout = d.duration(v) },
		"parallelism":      func(v *yaml.Node) { d.parallelism(v, &p.Parallelism) },
		"on_failure":       func(v *yaml.Node) { p.OnFailure = d.onFailure(v) },
	}, "name", "catalog")
	if p.Schedule != nil {
		p.Schedule.TimeZone = cmp.Or(p.Schedule.TimeZone, p.TimeZone)
	}
	return p, d.findings.Err()
}

func checkMode(mode string) error {
	if mode != "triggered" && mode != "continuous" {
		return fault.Userf("mode is %q but must be triggered or continuous", mode)
	}
	return nil
}

func (d *document) parallelism(node *yaml.Node, shards *int) {
	d.text(node, func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > MaxParallelism {
			return fault.Userf("parallelism is %q but must be a whole number from 1 to %d", text, MaxParallelism)
		}
		*shards = n
		return nil
	})
}

func (d *document) configuration(node *yaml.Node, settings map[string]string) {
	if !d.pairs(node, func(key, value *yaml.Node) { settings[d.text(key, nil)] = d.text(value, nil) }) {
		d.failf(node, "configuration must be a mapping, with a line of name: value for each setting")
	}
}

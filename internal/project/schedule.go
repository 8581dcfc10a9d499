package project

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // a zone must be valid on every machine or on none

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"sluice/internal/fault"
)

const defaultZone = "UTC"

// Schedule says when a pipeline or a job runs.
type Schedule struct {
	Cron     string
	TimeZone string
}

// Validate checks the expression and the zone. No zone means UTC.
func (s Schedule) Validate() error {
	return errors.Join(checkCron(s.Cron), checkZone(cmp.Or(s.TimeZone, defaultZone)))
}

func checkCron(expression string) error {
	if strings.Contains(expression, "TZ=") {
		return fault.Userf("cron %q names a time zone; give that as the timezone instead", expression)
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return fault.Userf(`cron %q: %w; write minute, hour, day, month and weekday, as in "30 23 * * *"`, expression, err)
	}
	// Cron would run when either matches, and Temporal only when both do.
	if f := strings.Fields(expression); len(f) == 5 && !isEvery(f[2]) && !isEvery(f[4]) {
		return fault.Userf("cron %q limits both the day of the month and the weekday; make one of them *", expression)
	}
	if parsed.Next(time.Unix(0, 0)).IsZero() {
		return fault.Userf("cron %q names a day that never comes", expression)
	}
	return nil
}

func isEvery(field string) bool { return field == "*" || field == "?" }

func checkZone(name string) error {
	if _, err := time.LoadLocation(name); err != nil || name == "" || name == "Local" {
		return fault.Userf("there is no time zone %q; use a name such as UTC or Asia/Kolkata", name)
	}
	return nil
}

// zone gives the default in place of a wrong zone, so that a check can go on.
func (d *document) zone(node *yaml.Node) string {
	if name := d.text(node, checkZone); checkZone(name) == nil {
		return name
	}
	return defaultZone
}

func (d *document) schedule(node *yaml.Node) *Schedule {
	var s Schedule
	d.mapping(node, "a schedule", fields{
		"cron":     func(v *yaml.Node) { s.Cron = d.text(v, checkCron) },
		"timezone": func(v *yaml.Node) { s.TimeZone = d.zone(v) },
	}, "cron")
	return &s
}

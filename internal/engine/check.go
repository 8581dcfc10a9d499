package engine

import (
	"context"
	"database/sql"
	"errors"
	"os"

	"sluice/internal/dashboard"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/scratch"
	"sluice/internal/source"
	"sluice/internal/source/files/landing"
)

// Report is what a check of a pipeline or job found, other than errors.
type Report struct {
	Name            string
	Datasets, Flows int
	Warnings        fault.Findings
	// Unseen names each input that could not be looked at, and why. What reads it
	// was checked only for its syntax and its table names.
	Unseen  []string
	Mermaid string
}

// Check finds every mistake that can be found without a service. It reads local
// files for their columns and changes nothing. Its error is fault.Findings.
func Check(ctx context.Context, bundle project.Bundle, settings map[string]string) (Report, error) {
	if bundle.IsJob() {
		job, err := bundle.Job()
		return Report{Name: job.Name}, err
	}
	d, err := openDryRun(ctx, bundle)
	if err != nil {
		return Report{}, err
	}
	defer d.close()
	_, report, err := d.check(ctx, func(ctx context.Context, input *planner.Input) (source.Shape, error) {
		if input.Source == nil {
			return source.Shape{}, source.Unseen("this pipeline does not make it, so it must be another's")
		}
		shape, err := d.describe(ctx, input.Source)
		if errors.Is(err, landing.ErrNoFolder) { // a check may run where the data is not
			return shape, source.Unseen("it does not exist here, and a deploy needs it")
		}
		return shape, err
	}, settings)
	return report, err
}

// dryRun is a DuckDB and a folder in which to plan a pipeline without running it.
type dryRun struct {
	bundle  project.Bundle
	db      *sql.DB
	scratch *scratch.Dir
	sources int64
}

func openDryRun(ctx context.Context, bundle project.Bundle) (d *dryRun, err error) {
	d = &dryRun{bundle: bundle}
	config, invalid := bundle.Pipeline()
	if invalid != nil { // planning reports it, with all else
		config.TimeZone = ""
	}
	if d.db, err = duck.Open(ctx, duck.Config{MemoryBytes: DefaultMemoryBytes, TimeZone: config.TimeZone}); err != nil {
		return nil, err
	}
	if d.scratch, err = scratch.New("", "sluice-check-"); err != nil {
		return nil, errors.Join(err, d.db.Close())
	}
	return d, nil
}

func (d *dryRun) close() {
	_ = d.db.Close() // it holds nothing that lasts
	_ = d.scratch.Remove()
}

func (d *dryRun) check(ctx context.Context, inspect planner.Inspector, settings ...map[string]string) (*planner.Plan, Report, error) {
	plan, err := planner.Build(ctx, d.db, d.bundle, settings...)
	if plan == nil {
		return nil, Report{}, err
	}
	var findings fault.Findings
	findings.Add(fault.Position{}, err)
	unseen, err := plan.Rehearse(ctx, d.db, inspect)
	findings.Add(fault.Position{}, err)
	unseenByDashboards, err := dashboard.Check(ctx, d.db, plan)
	findings.Add(fault.Position{}, err)
	return plan, Report{
		Name: plan.Name, Datasets: len(plan.Datasets), Flows: len(plan.Flows),
		Warnings: plan.Warnings, Unseen: append(unseen, unseenByDashboards...), Mermaid: plan.Mermaid(),
	}, findings.Err()
}

func (d *dryRun) describe(ctx context.Context, call *planner.Source) (source.Shape, error) {
	env, err := d.env()
	if err != nil {
		return source.Shape{}, err
	}
	return call.Kind.Describe(ctx, env, call.Options.Values)
}

func (d *dryRun) env() (source.Env, error) {
	d.sources++
	dir, err := os.MkdirTemp(d.scratch.Path, "")
	return source.Env{DB: d.db, Name: sourceName(d.sources), ScratchDir: dir, Warn: func(string) {}}, err
}

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/planner"
	"sluice/internal/project"
	"sluice/internal/source"
	"sluice/internal/store"
)

// DeployRequest is a folder to be stored as a pipeline or job.
type DeployRequest struct {
	Bundle project.Bundle
	// Folder is how the deployer's shell spells the bundle's folder, for messages.
	Folder string
	// Settings are kept with the definition.
	Settings map[string]string
	// ForRun means that a run follows at once. The stored Settings stay, and the
	// run's Overrides count for the check.
	ForRun    bool
	Overrides map[string]string
	// Refresh is that run's. A change that needs a rebuild is refused without it.
	Refresh  *store.Refresh
	Deployer int64
}

// Deploy checks a pipeline or job as its owner would run it, and stores it. It also
// returns the check's warnings.
func (e *Engine) Deploy(ctx context.Context, request DeployRequest) (store.Pipeline, fault.Findings, error) {
	d := &deployment{Engine: e, request: request, deployer: store.Principal{ID: request.Deployer}}
	unchanged, err := d.begin(ctx)
	if err != nil || unchanged {
		return d.stored, nil, err
	}
	if request.Bundle.IsJob() {
		err = d.checkJob(ctx)
	} else {
		err = d.checkPipeline(ctx, func(c *comparison) error { return c.refuseConflicts(ctx) })
	}
	if err != nil {
		return store.Pipeline{}, nil, err
	}
	if d.Bundle, err = json.Marshal(request.Bundle); err != nil {
		return store.Pipeline{}, nil, err
	}
	err = e.Access.Change(ctx, d.deployer, func(judge *access.Judge) (err error) {
		judge.Record(ctx, "DEPLOY", store.PipelineClass.Named(d.Name), "")
		d.stored, err = judge.Catalog.Deploy(ctx, d.Deployment)
		return err
	})
	return d.stored, d.warnings, err
}

type deployment struct {
	*Engine
	store.Deployment
	request  DeployRequest
	deployer store.Principal
	stored   store.Pipeline
	warnings fault.Findings
}

// begin finds what is deployed under the bundle's name. A run needs no deployment
// of an unchanged folder, since it checks everything itself.
func (d *deployment) begin(ctx context.Context) (unchanged bool, err error) {
	bundle := d.request.Bundle
	d.Deployment = store.Deployment{IsJob: bundle.IsJob(), OwnerID: d.deployer.ID, Settings: d.request.Settings, Renew: !d.request.ForRun}
	if d.IsJob {
		job, _ := bundle.Job() // the check reports its mistakes
		d.Name = job.Name
	} else {
		config, _ := bundle.Pipeline()
		d.Name = config.Name
	}
	if d.Name == "" {
		return false, nil
	}
	if err := d.Access.RequireCreate(ctx, d.deployer, store.PipelineClass.Named(d.Name)); err != nil {
		return false, err
	}
	if d.stored, err = d.Store.Pipeline(ctx, d.Name); errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	d.OwnerID = d.stored.OwnerID
	if !d.request.ForRun {
		return false, nil
	}
	d.Settings = d.stored.Settings
	before, err := project.Decode(d.Name, d.stored.Bundle)
	return reflect.DeepEqual(before, bundle), err
}

func (d *deployment) owner() store.Principal { return store.Principal{ID: d.OwnerID} }

func (d *deployment) checkJob(ctx context.Context) error {
	job, err := d.request.Bundle.Job()
	if err != nil {
		return err
	}
	var findings fault.Findings
	at := fault.Position{File: project.JobFile}
	for _, task := range job.Tasks {
		if err := d.Access.Require(ctx, d.owner(), access.Refresh, store.PipelineClass.Named(task.Pipeline)); errors.Is(err, store.ErrNotFound) {
			findings.Addf(at, "task %s runs the pipeline %s, which is not deployed: deploy it first", task.Name, task.Pipeline)
		} else {
			findings.Add(at, err)
		}
	}
	for _, scope := range job.OnFailure.Scopes() {
		findings.Add(at, d.Access.RequireSecrets(ctx, d.owner(), scope))
	}
	return findings.Err()
}

// checkPipeline ends, if the pipeline has no mistakes, with judging how it suits its tables.
func (d *deployment) checkPipeline(ctx context.Context, judge func(*comparison) error) error {
	dry, err := openDryRun(ctx, d.request.Bundle)
	if err != nil {
		return err
	}
	defer dry.close()
	config, _ := d.request.Bundle.Pipeline() // the check reports its mistakes
	seen := map[*planner.Input]source.Shape{}
	plan, report, err := dry.check(ctx, func(ctx context.Context, input *planner.Input) (_ source.Shape, err error) {
		seen[input], err = d.inspect(ctx, dry, input, config.Continuous)
		return seen[input], err
	}, d.Settings, d.request.Overrides)
	if err != nil {
		return err
	}
	var findings fault.Findings
	for _, dataset := range plan.Datasets {
		if dataset.Sink != nil {
			findings.Add(dataset.Position, d.permitSink(ctx, d.owner(), dataset.Sink))
		}
	}
	for _, scope := range config.OnFailure.Scopes() {
		findings.Add(fault.Position{File: project.PipelineFile}, d.Access.RequireSecrets(ctx, d.owner(), scope))
	}
	findings.Add(fault.Position{}, d.Access.RequireCreate(ctx, d.owner(), datasetRefs(plan)...))
	d.Datasets, d.warnings = plan.Declarations(), append(d.warnings, report.Warnings...)
	if err := findings.Err(); err != nil {
		return err
	}
	c := &comparison{deployment: d, dry: dry, plan: plan, seen: seen}
	if err := c.compare(ctx); err != nil {
		return err
	}
	return judge(c)
}

func (d *deployment) inspect(ctx context.Context, dry *dryRun, input *planner.Input, canWait bool) (source.Shape, error) {
	if input.Source == nil {
		return d.inspectDataset(ctx, dry, input, canWait)
	}
	if err := d.permitSource(ctx, d.owner(), input.Source); err != nil {
		return source.Shape{}, err
	}
	// A first run has nothing to break, and reads its sources itself in a moment.
	if d.request.ForRun && d.stored.ID == 0 && input.Source.Path() != "" {
		return source.Shape{}, source.Unseen("the run reads it")
	}
	if d.request.Bundle.Dir == "" && input.Source.Path() != "" {
		return source.Shape{}, source.Unseen("its files are the workers' to read")
	}
	return dry.describe(ctx, input.Source)
}

// inspectDataset looks at another pipeline's dataset. A stream may be deployed
// before that pipeline is, and then waits for it.
func (d *deployment) inspectDataset(ctx context.Context, dry *dryRun, input *planner.Input, canWait bool) (source.Shape, error) {
	relation, err := d.resolveForeign(ctx, dry.db, d.owner(), input, false)
	switch {
	case errors.Is(err, guard.ErrNotLoaded):
		return source.Shape{}, source.Unseen("it is not loaded yet")
	case errors.Is(err, store.ErrNotFound) && canWait:
		d.warnings.Addf(input.Position, "%v; what reads it will wait", err)
		return source.Shape{}, source.Unseen("it does not exist yet")
	case err != nil:
		return source.Shape{}, err
	}
	relation.Release()
	return input.ShapeOf(relation.Columns), nil
}

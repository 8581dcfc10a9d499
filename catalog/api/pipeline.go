package api

import (
	"context"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/store"
)

// MaxEvents is the most events that one request returns.
const MaxEvents = 1000

// Deployment asks to store a pipeline or a job.
type Deployment struct {
	Bundle project.Bundle `json:"bundle"`
	// Folder is how the caller's shell spells the bundle's folder, for messages.
	Folder string `json:"folder,omitempty"`
	// Settings are kept in place of the earlier ones, unless ForRun is set.
	Settings map[string]string `json:"settings,omitempty"`
	// Overrides are those of the run that follows. They serve only for checking.
	Overrides map[string]string `json:"overrides,omitempty"`
	// ForRun leaves the stored settings, and a schedule set by a command, as they are.
	ForRun bool `json:"for_run,omitempty"`
	// Refresh is that run's. A change that needs a rebuild is refused without it.
	Refresh *store.Refresh `json:"refresh,omitempty"`
}

// Deployer checks a deployment and the caller's rights, stores it and returns warnings.
type Deployer func(ctx context.Context, deployment Deployment, caller store.Principal) (store.Pipeline, fault.Findings, error)

// Pipeline describes a deployed pipeline or job.
type Pipeline struct {
	Name    string `json:"name"`
	IsJob   bool   `json:"is_job"`
	Version int64  `json:"version"`
	// Continuous is the mode that pipeline.yml asks for.
	Continuous bool `json:"continuous"`
	// Dir is the folder it was deployed from, on a local stack.
	Dir string `json:"dir,omitempty"`
}

// Deployed answers a Deployment.
type Deployed struct {
	Pipeline
	Warnings fault.Findings `json:"warnings,omitempty"`
}

// PipelineStatus is a pipeline with its open run, or else its last one.
type PipelineStatus struct {
	Pipeline
	Latest *RunReport `json:"latest,omitempty"`
}

func (s *Server) pipelineRoutes() []route {
	return []route{
		endpoint("POST /pipelines", "Deploy a pipeline or a job", s.deploy),
		endpoint("GET /pipelines", "List the pipelines and jobs that the caller may run", s.listPipelines),
		endpoint("GET /pipelines/{name}", "Show a pipeline with its latest run", s.showPipeline),
		endpoint("GET /pipelines/{name}/graph", "Show a pipeline's graph, and to its owner its files", s.showGraph),
		endpoint("GET /pipelines/{name}/events", "Read the event log, ?after= an id or the ?last= so many", s.listEvents),
	}
}

func (s *Server) deploy(ctx context.Context, c call, in Deployment) (Deployed, error) {
	pipeline, warnings, err := s.Deploy(ctx, in, c.caller)
	if err != nil {
		return Deployed{}, err
	}
	described, schedule, err := describePipeline(pipeline)
	if err != nil {
		return Deployed{}, err
	}
	if err := s.Dispatcher.Declare(ctx, pipeline, schedule, !in.ForRun); err != nil {
		return Deployed{}, fault.Publicf(err, "%s is deployed, but not its schedule; deploy it again", pipeline.Name)
	}
	return Deployed{described, warnings}, nil
}

// describePipeline also returns the schedule that its file declares.
func describePipeline(pipeline store.Pipeline) (Pipeline, *project.Schedule, error) {
	bundle, err := project.Decode(pipeline.Name, pipeline.Bundle)
	if err != nil {
		return Pipeline{}, nil, err
	}
	described := Pipeline{Name: pipeline.Name, IsJob: pipeline.IsJob, Version: pipeline.Version, Dir: bundle.Dir}
	if pipeline.IsJob {
		job, err := bundle.Job()
		return described, job.Schedule, err
	}
	settings, err := bundle.Pipeline()
	described.Continuous = settings.Continuous
	return described, settings.Schedule, err
}

// pipeline returns the one named in the path, if the caller holds the privilege on it.
func (s *Server) pipeline(ctx context.Context, c call, privilege access.Privilege) (store.Pipeline, error) {
	ref := store.PipelineClass.Named(c.PathValue("name"))
	if err := s.require(c, privilege, ref); err != nil {
		return store.Pipeline{}, err
	}
	return s.Store.Pipeline(ctx, ref.Name)
}

// eachPipeline describes those that the caller may run, leaving out any for which describe returns nil.
func eachPipeline[T any](ctx context.Context, s *Server, c call, describe func(store.Pipeline) (*T, error)) ([]T, error) {
	pipelines, err := s.Store.Pipelines(ctx)
	if err != nil {
		return nil, err
	}
	judge, err := c.judge()
	if err != nil {
		return nil, err
	}
	allowed, err := judge.Allows(ctx, access.Refresh, access.Refs(pipelines)...)
	list := []T{}
	for i := 0; i < len(pipelines) && err == nil; i++ {
		var described *T
		if allowed[i] {
			described, err = describe(pipelines[i])
		}
		if described != nil {
			list = append(list, *described)
		}
	}
	return list, err
}

func (s *Server) listPipelines(ctx context.Context, c call, _ None) ([]PipelineStatus, error) {
	return eachPipeline(ctx, s, c, func(pipeline store.Pipeline) (*PipelineStatus, error) {
		status, err := s.pipelineStatus(ctx, c, pipeline)
		return &status, err
	})
}

func (s *Server) showPipeline(ctx context.Context, c call, _ None) (PipelineStatus, error) {
	pipeline, err := s.pipeline(ctx, c, access.Refresh)
	if err != nil {
		return PipelineStatus{}, err
	}
	return s.pipelineStatus(ctx, c, pipeline)
}

func (s *Server) pipelineStatus(ctx context.Context, c call, pipeline store.Pipeline) (PipelineStatus, error) {
	described, _, err := describePipeline(pipeline)
	if err != nil {
		return PipelineStatus{}, err
	}
	runs, err := s.Store.Runs(ctx, pipeline.ID, 1)
	if err != nil || len(runs) == 0 {
		return PipelineStatus{Pipeline: described}, err
	}
	report, err := s.report(ctx, c, pipeline, runs[0])
	return PipelineStatus{described, &report}, err
}

// listEvents is for the owner, as events can quote rows.
func (s *Server) listEvents(ctx context.Context, c call, _ None) ([]store.Event, error) {
	pipeline, err := s.pipeline(ctx, c, access.Own)
	if err != nil {
		return nil, err
	}
	after, err := c.count("after")
	if err != nil {
		return nil, err
	}
	if c.URL.Query().Has("last") {
		last, err := c.count("last")
		if err != nil {
			return nil, err
		}
		if after, err = s.Store.EventBefore(ctx, pipeline.ID, int(last)); err != nil {
			return nil, err
		}
	}
	return s.Store.Events(ctx, pipeline.ID, after, MaxEvents)
}

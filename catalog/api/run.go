package api

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/workflows"
)

const (
	maxWait                      = 30 * time.Second
	waitInterval                 = 10 * time.Millisecond
	listedRuns                   = 100
	flowHalted   store.FlowState = "halted"
	// ownerOnly stands in for a message, which can quote rows.
	ownerOnly = "only the owner may see why"
)

// NewRun asks for a run. Overrides and a full refresh are for the owner.
type NewRun struct {
	Continuous bool              `json:"continuous,omitempty"`
	Overrides  map[string]string `json:"overrides,omitempty"`
	Refresh    *store.Refresh    `json:"refresh,omitempty"`
}

// StartedRun answers a NewRun.
type StartedRun struct {
	store.Run
	// LastEvent is the id after which the run's events come.
	LastEvent int64 `json:"last_event"`
}

// RunReport is a run with its flows or, for a job, its tasks.
type RunReport struct {
	store.Run
	Flows    []store.FlowProgress `json:"flows"`
	Warnings []store.Event        `json:"warnings,omitempty"`
}

func (s *Server) runRoutes() []route {
	return []route{
		endpoint("POST /pipelines/{name}/runs", "Start a run or a stream", s.startRun),
		endpoint("GET /pipelines/{name}/runs", "List the latest runs", s.listRuns),
		endpoint("GET /pipelines/{name}/runs/{id}", "Show a run once it has ended or ?wait= milliseconds have passed, with its warnings ?after= an event's id", s.showRun),
		endpoint("POST /pipelines/{name}/runs/{id}/stop", "Ask a run to stop", s.stopRun),
		endpoint("POST /pipelines/{name}/runs/{id}/pause", "Ask a run to pause", s.signalRun(workflows.PauseSignal)),
		endpoint("POST /pipelines/{name}/runs/{id}/resume", "Ask a paused run to go on", s.signalRun(workflows.ResumeSignal)),
	}
}

func (s *Server) startRun(ctx context.Context, c call, in NewRun) (started StartedRun, err error) {
	privilege := access.Refresh
	if len(in.Overrides) > 0 || in.Refresh != nil && in.Refresh.Full {
		privilege = access.Own
	}
	pipeline, err := s.pipeline(ctx, c, privilege)
	switch {
	case err != nil:
		return started, err
	case pipeline.IsJob && (in.Continuous || len(in.Overrides) > 0 || in.Refresh != nil):
		return started, fault.Userf("%s is a job, which runs its pipelines once, as deployed: stream, set or refresh those themselves", pipeline.Name)
	case in.Continuous && in.Refresh != nil:
		return started, fault.Userf("a refresh is a triggered run: run it, then start the stream")
	}
	if started.LastEvent, err = s.Store.EventBefore(ctx, pipeline.ID, 0); err != nil {
		return started, err
	}
	started.Run, err = s.Dispatcher.Start(ctx, pipeline, store.Run{Continuous: in.Continuous, Overrides: in.Overrides, Refresh: in.Refresh})
	return started, err
}

func (s *Server) listRuns(ctx context.Context, c call, _ None) ([]RunReport, error) {
	pipeline, err := s.pipeline(ctx, c, access.Refresh)
	if err != nil {
		return nil, err
	}
	runs, err := s.Store.Runs(ctx, pipeline.ID, listedRuns)
	reports := make([]RunReport, len(runs))
	for i := 0; i < len(runs) && err == nil; i++ {
		reports[i], err = s.report(ctx, c, pipeline, runs[i])
	}
	return reports, err
}

// run returns the one named in the path.
func (s *Server) run(ctx context.Context, c call) (store.Pipeline, store.Run, error) {
	pipeline, err := s.pipeline(ctx, c, access.Refresh)
	if err != nil {
		return pipeline, store.Run{}, err
	}
	id, err := strconv.ParseInt(c.PathValue("id"), 10, 64)
	if err != nil {
		return pipeline, store.Run{}, fault.Userf("a run's id is a number")
	}
	run, err := s.Store.Run(ctx, pipeline.ID, id)
	return pipeline, run, err
}

func (s *Server) showRun(ctx context.Context, c call, _ None) (RunReport, error) {
	pipeline, run, err := s.run(ctx, c)
	if err != nil {
		return RunReport{}, err
	}
	wait, err := c.count("wait")
	deadline := time.Now().Add(time.Duration(min(wait, maxWait.Milliseconds())) * time.Millisecond)
	for err == nil && !run.State.Final() && time.Now().Before(deadline) {
		time.Sleep(waitInterval)
		run, err = s.Store.Run(ctx, pipeline.ID, run.ID)
	}
	if err != nil {
		return RunReport{}, err
	}
	return s.report(ctx, c, pipeline, run)
}

func (s *Server) report(ctx context.Context, c call, pipeline store.Pipeline, run store.Run) (report RunReport, err error) {
	if report.Run, err = s.Dispatcher.Settle(ctx, pipeline, run); err != nil {
		report.Error = cmp.Or(run.Error, err.Error()) // the catalog still has much to say while Temporal is away
	}
	if report.Flows, err = s.Store.Progress(ctx, run.ID); err != nil {
		return RunReport{}, err
	}
	report.haltFlows()
	if owner, err := c.allows(access.Own, pipeline.Ref()); !owner {
		return report.redacted(), err
	}
	if !c.URL.Query().Has("after") {
		return report, nil
	}
	after, err := c.count("after")
	if err == nil {
		report.Warnings, err = s.Store.RunWarnings(ctx, run, after)
	}
	return report, err
}

// haltFlows corrects the flows whose worker had no chance to say that they stopped.
func (r RunReport) haltFlows() {
	if r.State == store.RunRunning && !r.Suspended || r.State == store.RunCompleted {
		return
	}
	for i, flow := range r.Flows {
		if flow.State == store.FlowRunning || flow.State == store.FlowIdle {
			r.Flows[i].State = flowHalted
		}
	}
}

func (r RunReport) redacted() RunReport {
	r.Overrides = nil
	if r.Error != "" {
		r.Error = ownerOnly
	}
	for i := range r.Flows {
		if r.Flows[i].Message != "" {
			r.Flows[i].Message = ownerOnly
		}
	}
	return r
}

func (s *Server) stopRun(ctx context.Context, c call, _ None) (None, error) {
	pipeline, run, err := s.run(ctx, c)
	if err != nil {
		return None{}, err
	}
	return None{}, s.Dispatcher.Stop(ctx, pipeline, run)
}

func (s *Server) signalRun(signal string) func(context.Context, call, None) (None, error) {
	return func(ctx context.Context, c call, _ None) (None, error) {
		pipeline, run, err := s.run(ctx, c)
		if err != nil {
			return None{}, err
		}
		return None{}, s.Dispatcher.Signal(ctx, pipeline, run, signal)
	}
}

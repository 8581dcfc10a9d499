package api

import (
	"context"

	"sluice/internal/fault"
	"sluice/internal/planner"
	"sluice/internal/store"
)

// Planner checks a deployment as a Deployer does, and says what it would change.
type Planner func(ctx context.Context, deployment Deployment, caller store.Principal) ([]planner.Change, fault.Findings, error)

// Planned says what a Deployment would do to each dataset.
type Planned struct {
	Changes  []planner.Change `json:"changes"`
	Warnings fault.Findings   `json:"warnings,omitempty"`
}

func (s *Server) planRoutes() []route {
	return []route{endpoint("POST /plans", "Say what deploying a pipeline would change, and change nothing", s.plan)}
}

func (s *Server) plan(ctx context.Context, c call, in Deployment) (Planned, error) {
	changes, warnings, err := s.Plan(ctx, in, c.caller)
	return Planned{changes, warnings}, err
}

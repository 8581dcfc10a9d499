package api

import (
	"context"
	"fmt"
	"slices"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/outbox"
	"sluice/internal/store"
)

// MaxDeliveries is the most deliveries that one request lists.
const MaxDeliveries = 100

// Deliveries is what a pipeline's sinks have not sent, or may have sent twice.
type Deliveries struct {
	// Rows counts them all, while List stops at MaxDeliveries.
	Rows store.DeliveryCounts `json:"rows"`
	List []outbox.Delivery    `json:"deliveries"`
}

// DeliveryChoice selects deliveries by their ids, or all in one state.
type DeliveryChoice struct {
	IDs   []int64             `json:"ids,omitempty"`
	State store.DeliveryState `json:"state,omitempty"`
}

// DeliveriesChanged answers a DeliveryChoice.
type DeliveriesChanged struct {
	Rows int64 `json:"rows"`
}

// Deliveries hold rows, so they are for the pipeline's owner alone.
func (s *Server) deliveryRoutes() []route {
	return []route{
		judged("GET /pipelines/{name}/deliveries", "List unsent and uncertain deliveries, of one ?state= or all", s.Access.Read, listDeliveries),
		judged("POST /pipelines/{name}/deliveries/resend", "Send failed deliveries again", s.Access.Change,
			changeDeliveries("RESEND DELIVERIES", store.Queries.ResendDeliveries)),
		judged("POST /pipelines/{name}/deliveries/discard", "Delete deliveries for good", s.Access.Change,
			changeDeliveries("DISCARD DELIVERIES", store.Queries.DiscardDeliveries)),
	}
}

// ownedSinks returns the sinks of the pipeline in the path, and their ids.
func ownedSinks(ctx context.Context, judge *access.Judge, c call) (sinks []store.Dataset, ids []int64, err error) {
	ref := store.PipelineClass.Named(c.PathValue("name"))
	if err := judge.Require(ctx, access.Own, ref); err != nil {
		return nil, nil, err
	}
	pipeline, err := judge.Catalog.Pipeline(ctx, ref.Name)
	if err != nil {
		return nil, nil, err
	}
	datasets, err := judge.Catalog.PipelineDatasets(ctx, pipeline.ID)
	for _, dataset := range datasets {
		if dataset.Kind == store.Sink {
			sinks, ids = append(sinks, dataset), append(ids, dataset.ID)
		}
	}
	return sinks, ids, err
}

func checkDeliveryState(state store.DeliveryState) error {
	if slices.Contains([]store.DeliveryState{"", store.DeliveryWaiting, store.DeliveryParked, store.DeliveryUncertain}, state) {
		return nil
	}
	return fault.Userf("a delivery's state is waiting, parked or uncertain, not %q", state)
}

func listDeliveries(ctx context.Context, judge *access.Judge, c call, _ None) (out Deliveries, err error) {
	state := store.DeliveryState(c.URL.Query().Get("state"))
	if err := checkDeliveryState(state); err != nil {
		return out, err
	}
	sinks, ids, err := ownedSinks(ctx, judge, c)
	if err != nil {
		return out, err
	}
	if out.Rows, err = judge.Catalog.CountDeliveries(ctx, ids...); err != nil {
		return out, err
	}
	out.List, err = outbox.List(ctx, judge.Catalog, sinks, state, MaxDeliveries)
	return out, err
}

func changeDeliveries(action string, change func(store.Queries, context.Context, store.DeliveryFilter) (int64, error),
) func(context.Context, *access.Judge, call, DeliveryChoice) (DeliveriesChanged, error) {
	return func(ctx context.Context, judge *access.Judge, c call, in DeliveryChoice) (out DeliveriesChanged, err error) {
		if len(in.IDs) == 0 && in.State == "" {
			return out, fault.Userf("name the deliveries by their ids or by their state")
		}
		if err := checkDeliveryState(in.State); err != nil {
			return out, err
		}
		_, ids, err := ownedSinks(ctx, judge, c)
		if err != nil {
			return out, err
		}
		if out.Rows, err = change(judge.Catalog, ctx, store.DeliveryFilter{SinkIDs: ids, IDs: in.IDs, State: in.State}); err != nil {
			return out, err
		}
		if out.Rows == 0 && len(in.IDs) > 0 {
			return out, fault.Userf("deliveries %v: %w; `sluice deliveries list` has the ids, and only one that has failed can be resent", in.IDs, store.ErrNotFound)
		}
		judge.Record(ctx, action, store.PipelineClass.Named(c.PathValue("name")), fmt.Sprintf("%d rows", out.Rows))
		return out, nil
	}
}

package outbox

import (
	"context"
	"encoding/json"
	"time"

	"sluice/internal/store"
)

// Delivery describes an entry of the outbox to its owner.
type Delivery struct {
	ID       int64               `json:"id"`
	Sink     string              `json:"sink"`
	State    store.DeliveryState `json:"state"`
	Rows     int                 `json:"rows"`
	Attempts int                 `json:"attempts"`
	QueuedAt time.Time           `json:"queued_at"`
	Cause    string              `json:"cause"`
	// Row is the first of its rows that is not sent.
	Row json.RawMessage `json:"row"`
}

// List describes up to limit of the sinks' entries in a state, or in any if
// that is "".
func List(ctx context.Context, catalog store.Queries, sinks []store.Dataset, state store.DeliveryState, limit int) ([]Delivery, error) {
	filter, names := store.DeliveryFilter{State: state}, map[int64]string{}
	for _, sink := range sinks {
		filter.SinkIDs, names[sink.ID] = append(filter.SinkIDs, sink.ID), sink.Name
	}
	entries, err := catalog.Deliveries(ctx, filter, limit)
	if err != nil {
		return nil, err
	}
	deliveries := make([]Delivery, len(entries))
	for i, e := range entries {
		rows, err := unpack(names[e.SinkID], e)
		if err != nil {
			return nil, err
		}
		first := 0
		for first < len(e.Marks) && e.Marks[first] == settled {
			first++
		}
		deliveries[i] = Delivery{e.ID, names[e.SinkID], e.State, e.Unsent, e.Attempts, e.CreatedAt, e.Cause, rows[first].JSON()}
	}
	return deliveries, nil
}

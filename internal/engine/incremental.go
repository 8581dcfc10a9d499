package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"sluice/internal/lake"
	"sluice/internal/planner"
	"sluice/internal/source"
	"sluice/internal/store"
)

// growth is the table by whose new rows a materialized view can be brought up to
// date, and how much of it the view has.
type growth struct {
	Key string `json:"key"`
	tablePosition
	Rows int64 `json:"rows"`
	// Columns is a digest of the table's.
	Columns string `json:"columns"`
}

// refresh is how a materialized view is brought up to date in one step.
type refresh struct {
	// growing is the input, if any, that the program is bound to take in parts.
	growing *planner.Input
	table   store.Table
	// incremental means that only its new rows are read. Otherwise reason says why not.
	incremental bool
	reason      string
}

// planRefresh decides before any input is read.
func (x *execution) planRefresh() refresh {
	var changed, all []*snapshot
	for _, feed := range x.feeds {
		s := feed.(*snapshot) // a materialized view reads no stream
		if all = append(all, s); s.token != s.seen {
			changed = append(changed, s)
		}
	}
	var r refresh
	// The input that has just grown is the likeliest to grow again.
	for _, candidates := range [][]*snapshot{all, changed} {
		if s, table := largestGrowing(candidates); s != nil {
			r.growing, r.table = s.input, table
		}
	}
	r.reason = x.whyRecompute(r, changed)
	r.incremental = r.reason == ""
	return r
}

func largestGrowing(inputs []*snapshot) (largest *snapshot, table store.Table) {
	for _, s := range inputs {
		if t, ok := s.table(); ok && t.AppendOnly && (largest == nil || t.Rows > table.Rows) {
			largest, table = s, t
		}
	}
	return largest, table
}

// table is the one whose rows the input reads just as they are, if there is one.
func (s *snapshot) table() (store.Table, bool) {
	switch of := s.whole.(type) {
	case ownDataset:
		return s.flow.pass.tables[s.input.Dataset].seenFrom(s.flow.lane), true
	case *foreignDataset:
		if of.relation.Dataset.Kind != store.PlainView && !of.relation.Filtered {
			return of.table(), true
		}
	}
	return store.Table{}, false
}

func (x *execution) whyRecompute(r refresh, changed []*snapshot) string {
	last, name := x.checkpoint.Growth, func(s *snapshot) string { return x.pass.plan.Short(s.input.String()) }
	other := slices.IndexFunc(changed, func(s *snapshot) bool { return s.input != r.growing })
	switch {
	case x.checkpoint.Fingerprint == "":
		return "this is its first refresh"
	case x.checkpoint.Fingerprint != x.Fingerprint:
		return "its definition changed"
	case x.checkpoint.ReadsClock || len(changed) == 0:
		return "it reads the clock"
	case len(changed) > 1:
		return name(changed[0]) + " and " + name(changed[1]) + " both changed"
	case other >= 0:
		return name(changed[other]) + " changed, and is not a table that only grows"
	case last == nil || last.Key != r.growing.Key:
		return name(changed[0]) + " changed, which it has so far only joined to"
	case last.Table != r.table.ID:
		return name(changed[0]) + " was rebuilt"
	case last.Columns != columnsOf(r.table):
		return "the columns of " + name(changed[0]) + " changed"
	}
	return ""
}

// confirmRefresh falls back on a full recompute if the program that has been bound
// cannot carry on from what the last one stored.
func (x *execution) confirmRefresh(ctx context.Context) error {
	if !x.refresh.incremental || x.program.Signature == x.checkpoint.Signature {
		return nil
	}
	x.refresh.incremental, x.refresh.reason = false, "its plan changed"
	x.slices, x.counters = nil, store.Counters{}
	_, err := x.take(ctx)
	return err
}

func columnsOf(table store.Table) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(table.Columns.Definitions())))
}

// takeGrowth is take for the growing input. It reads up to just the version that the
// refresh was planned on, which the other lane may have passed since.
func (x *execution) takeGrowth(ctx context.Context, s *snapshot) (_ *source.Slice, err error) {
	table, after := x.refresh.table, int64(0)
	if x.refresh.incremental {
		after = x.checkpoint.Growth.Version
	}
	stream := &tableStream{flow: x.flow, input: s.input, own: x.pass.tables[s.input.Dataset]}
	files, err := x.filesOf(ctx, stream.own, table, after)
	if err != nil {
		return nil, err
	}
	scan, err := x.pass.Lake.Scan(ctx, table.Columns, files, lake.ScanOptions{After: after, Through: table.Version})
	if err != nil {
		return nil, err
	}
	x.lane.step.Defer(scan.Release)
	slice := &source.Slice{Shape: s.input.ShapeOf(table.Columns), Query: scan.SQL, Rows: table.Rows, Origin: x.pass.plan.Short(s.input.Dataset)}
	if x.refresh.incremental {
		slice.Rows, slice.Origin = table.Rows-x.checkpoint.Growth.Rows, stream.origin(after, table.Version)
	}
	s.release()
	s.seen = s.token
	slice.Position, err = json.Marshal(s.token)
	return slice, err
}

// concludeRefresh says in the event log which way the refresh went and why, and notes
// where the next can start from.
func (x *execution) concludeRefresh() {
	r := x.refresh
	method, reason := "full recompute", r.reason
	switch {
	case r.incremental:
		method, reason = "incremental refresh", x.pass.plan.Short(r.growing.String())+" only gained rows"
	case x.program.Obstacle != "" && !x.program.ReadsClock && x.checkpoint.Fingerprint == x.Fingerprint:
		reason = "it has " + x.program.Obstacle
	}
	details, _ := json.Marshal(map[string]any{"planning_information": map[string]any{ // plain data always marshals
		"method": method, "reason": reason, "rows_read": x.counters.Read,
	}})
	x.lane.log(store.Event{
		Level: store.Info, Type: "planning_information", Flow: x.Name, Details: details,
		Message: fmt.Sprintf("%s, because %s; read %d rows", method, reason, x.counters.Read),
	})
	if x.checkpoint.Growth = nil; r.growing != nil && x.program.Obstacle == "" {
		x.checkpoint.Growth = &growth{r.growing.Key, tablePosition{r.table.ID, r.table.Version}, r.table.Rows, columnsOf(r.table)}
	}
}

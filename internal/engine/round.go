package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"sluice/internal/guard"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
	"sluice/internal/store"
)

// task asks a shard to run some flows on one part of a source.
type task struct {
	Run        int64 `json:"run"`
	Deployment int64 `json:"deployment"`
	// Crew names the channel for the answer. While it stays, so do the flows and their source.
	Crew string `json:"crew"`
	// Flows are a chain, by their order in the plan.
	Flows []int     `json:"flows"`
	Clock time.Time `json:"clock"`
	Part  []byte    `json:"part"`
}

// answer is what a shard made of a task.
type answer struct {
	shard   int
	Worker  string `json:"worker"`
	Origin  string `json:"origin,omitempty"`
	Receipt []byte `json:"receipt,omitempty"`
	// Shares are by the flows' order. One that failed, must wait or keeps state has none.
	Shares map[int]share `json:"shares,omitempty"`
	Events []store.Event `json:"events,omitempty"`
	// Problem and Stateful are about the first flow.
	Problem  string `json:"problem,omitempty"`
	Stateful bool   `json:"stateful,omitempty"`
}

// share is the files that one flow wrote for one part. No table names them yet.
type share struct {
	Table       int64          `json:"table"`
	Columns     schema.Columns `json:"columns"`
	Files       []store.File   `json:"files,omitempty"`
	Quarantined []store.File   `json:"quarantined,omitempty"`
	Counters    store.Counters `json:"counters"`
	// LookedUp has the token of each input that is not the stream, by key.
	LookedUp map[string]string `json:"looked_up,omitempty"`
}

// round is the answers for one slice of a source, in source order.
type round struct {
	clock   time.Time
	answers []answer
}

// maxRoundAge keeps vacuum from taking a round's files for orphans before their commit.
const maxRoundAge = maxStep

// chooseRound decides, for a flow that is due, whether shards have done its work. It
// reports false if the flow must wait for its source to read that input again.
func (f *flow) chooseRound() (ready bool, err error) {
	f.round = nil
	for _, feed := range f.feeds {
		switch feed := feed.(type) {
		case *sourceStream:
			if feed.held != nil && feed.held.round != nil {
				return feed.join()
			}
		case *tableStream:
			if r := feed.wholeRound(); r != nil && f.fits(r) {
				f.round = r
			}
		}
	}
	return true, nil
}

// join makes a held round the stream's next slice, or has that input read again.
func (s *sourceStream) join() (joined bool, err error) {
	r := s.held.round
	var receipts [][]byte
	var origins []string
	for _, a := range r.answers {
		receipts, origins = append(receipts, a.Receipt), append(origins, a.Origin)
	}
	if s.flow.fits(r) {
		if s.held.slice, err = s.stream.(source.Divisible).Join(receipts); err != nil {
			return false, s.redactor.Error(err)
		}
	}
	if s.held.slice == nil {
		s.held, s.known, s.crew.skip = nil, false, true
		s.permit.raise()
		return false, nil
	}
	s.held.slice.Origin, s.shape, s.flow.round = strings.Join(origins, ", "), s.held.slice.Shape, r
	return true, nil
}

// wholeRound returns the round whose rows are all that the stream has yet to read, if any.
func (s *tableStream) wholeRound() *round {
	if own := s.own; own != nil && own.lane == s.flow.lane && own.adopted != nil && s.position.Version+1 == own.draft.NextVersion() {
		return own.adopted
	}
	return nil
}

// fits reports whether the shards' work is what the flow would now do itself.
func (f *flow) fits(r *round) bool {
	if !r.clock.After(f.checkpoint.Clock) || time.Since(r.clock) > maxRoundAge {
		return false
	}
	for _, a := range r.answers {
		s, ran := a.Shares[f.progress.Order]
		first := r.answers[0].Shares[f.progress.Order]
		if !ran || s.Table != f.target.draft.ID || !s.Columns.Equal(first.Columns) || !f.target.draft.CanAdopt(s.Columns) || !f.sawSame(s) {
			return false
		}
	}
	return true
}

// sawSame compares the tables that are looked up and that change in step with the flow.
// Any recent version of the others is as right as the one that the flow would find.
func (f *flow) sawSame(s share) bool {
	for i, input := range f.Inputs {
		if t := f.pass.tables[input.Dataset]; !input.Stream && t != nil && t.lane == f.lane && f.feeds[i].(*snapshot).token != s.LookedUp[input.Key] {
			return false
		}
	}
	return true
}

// adopt takes the place of running the flow's program.
func (x *execution) adopt(ctx context.Context) error {
	x.now, x.counters = x.round.clock, store.Counters{}
	for _, a := range x.round.answers {
		s := a.Shares[x.progress.Order]
		if err := x.target.draft.Adopt(s.Files, s.Columns); err != nil {
			return err
		}
		x.counters = x.counters.Plus(s.Counters)
		if len(s.Quarantined) == 0 {
			continue
		}
		quarantine, err := x.target.draft.Hidden(ctx, store.QuarantineRole)
		if err != nil {
			return err
		}
		if err := quarantine.Adopt(s.Quarantined, guard.QuarantineColumns); err != nil {
			return err
		}
	}
	return nil
}

// creditRound follows a run. It offers an adopted round to the flows downstream, and
// notes who did what.
func (f *flow) creditRound() {
	r := f.round
	if f.round = nil; r == nil {
		return
	}
	f.target.adopted = r
	f.lane.afterStep = append(f.lane.afterStep, func() { f.target.adopted = nil })
	for _, a := range r.answers {
		work := a.Shares[f.progress.Order].Counters
		f.progress.CreditShard(store.ShardProgress{Shard: a.shard, Worker: a.Worker, Read: work.Read, Busy: work.Busy})
		f.progress.Busy += work.Busy
		if slices.ContainsFunc(f.Inputs, func(in *planner.Input) bool { return in.Source != nil }) {
			for _, event := range a.Events {
				f.lane.log(event)
			}
		}
	}
}

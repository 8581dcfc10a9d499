package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"sluice/internal/lake"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/source"
)

// whole is an input that is read all at once.
type whole interface {
	// state returns a token that changes whenever the rows may have, or else what
	// must come before there are any.
	state(ctx context.Context) (token, waitingFor string, err error)
	// read gives the rows as of the last call of state, or later.
	read(ctx context.Context) (*source.Slice, error)
	close()
}

// snapshot feeds a whole input, and keeps it at hand while it does not change.
type snapshot struct {
	whole
	flow  *flow
	input *planner.Input
	// seen is the token of what the flow last took, and token the current one.
	seen, token string
	slice       *source.Slice
	sliceToken  string
	// copy names the temporary table that holds a small slice, if it has been copied.
	copy   string
	copied bool
}

func (f *flow) newSnapshot(input *planner.Input, of whole) *snapshot {
	s := &snapshot{whole: of, flow: f, input: input, copy: sourceName(f.pass.readers.Add(1))}
	_ = json.Unmarshal(f.checkpoint.Positions[input.Key], &s.seen) // with no position, all is new
	return s
}

func (s *snapshot) look(ctx context.Context) (o outlook, err error) {
	if s.token, o.waitingFor, err = s.state(ctx); err != nil || o.waitingFor != "" {
		return o, err
	}
	o.fresh = s.token != s.seen
	if s.input.Source == nil || !o.fresh {
		return o, nil
	}
	// Only reading a source shows whether it has any columns.
	err = s.load(ctx)
	if why, ok := errors.AsType[source.Unseen](err); ok {
		return outlook{waitingFor: fmt.Sprintf("input to show the columns of %s: %s", s.input, why)}, nil
	}
	return o, err
}

func (s *snapshot) load(ctx context.Context) error {
	if s.slice != nil && s.sliceToken == s.token {
		return nil
	}
	s.release()
	slice, err := s.read(ctx)
	if err != nil {
		return err
	}
	s.slice, s.sliceToken = slice, s.token
	if !s.flow.pass.continuous || !s.flow.Streams() || slice.Query == "" || slice.Rows > smallRows {
		return nil
	}
	// Every step of the stream looks it up, and a table is quicker to plan than files.
	s.copied = true
	_, err = s.flow.lane.step.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+s.copy+" AS "+slice.Query)
	slice.Query = "FROM " + s.copy
	return err
}

func (s *snapshot) take(ctx context.Context) (_ *source.Slice, err error) {
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	slice := *s.slice
	if s.token == s.seen {
		slice.Rejected = "" // it is in quarantine already
	}
	s.seen = s.token
	slice.Position, err = json.Marshal(s.token)
	return &slice, err
}

func (s *snapshot) reach(context.Context) reach {
	return reach{exhausted: s.flow.Streams() || s.token == s.seen, asOf: time.Now()}
}

func (s *snapshot) release() {
	if s.slice != nil && s.slice.Release != nil {
		s.slice.Release()
	}
	if s.copied {
		_, _ = s.flow.lane.step.Exec(context.Background(), "DROP TABLE IF EXISTS "+s.copy) // or else it goes with the connection
	}
	s.slice, s.copied = nil, false
}

func (s *snapshot) close() {
	s.release()
	s.whole.close()
}

// ownDataset is a table or view of the same pipeline.
type ownDataset struct {
	flow  *flow
	input *planner.Input
}

func (o ownDataset) columns() schema.Columns {
	if table := o.flow.pass.tables[o.input.Dataset]; table != nil {
		return table.seenFrom(o.flow.lane).Columns
	}
	return o.flow.pass.viewColumns(o.input.Dataset)
}

func (o ownDataset) state(context.Context) (token, waitingFor string, err error) {
	columns := o.columns()
	if len(columns) == 0 {
		return "", o.flow.firstLoadOf(o.input), nil
	}
	if o.input.ColumnsOnly {
		return columns.Definitions(), "", nil
	}
	table := o.flow.pass.tables[o.input.Dataset].seenFrom(o.flow.lane)
	if !table.Loaded {
		return "", o.flow.firstLoadOf(o.input), nil
	}
	return versionToken(table.ID, table.Version), "", nil
}

func (f *flow) firstLoadOf(input *planner.Input) string {
	return "the first load of " + f.pass.plan.Short(input.Dataset)
}

func versionToken(tableID, version int64) string { return fmt.Sprintf("%d@%d ", tableID, version) }

func (o ownDataset) read(ctx context.Context) (*source.Slice, error) {
	if o.input.ColumnsOnly {
		return &source.Slice{Shape: o.input.ShapeOf(o.columns())}, nil
	}
	own := o.flow.pass.tables[o.input.Dataset]
	table := own.seenFrom(o.flow.lane)
	files, err := o.flow.filesOf(ctx, own, table, 0)
	if err != nil {
		return nil, err
	}
	scan, err := o.flow.pass.Lake.Scan(ctx, table.Columns, files, lake.ScanOptions{Through: table.Version})
	return &source.Slice{
		Shape: o.input.ShapeOf(table.Columns), Query: scan.SQL, Rows: table.Rows,
		Origin: o.flow.pass.plan.Short(o.input.Dataset), Release: scan.Release,
	}, err
}

func (ownDataset) close() {}

// sourceBatch is a source that is read without STREAM.
type sourceBatch struct {
	*reader
	batch  source.Batch
	token  string
	looked time.Time
}

// blindRefresh is how often a continuous pipeline rereads a source that cannot
// say whether it has changed.
const blindRefresh = time.Minute

func (s *sourceBatch) state(ctx context.Context) (token, waitingFor string, err error) {
	if s.token != "" && (!s.flow.pass.continuous || time.Since(s.looked) < source.PollInterval) {
		return s.token, "", nil
	}
	s.looked = time.Now()
	if s.token, err = s.batch.Fingerprint(ctx); s.token == "" {
		period := s.looked
		if s.flow.pass.continuous {
			period = period.Truncate(blindRefresh)
		}
		s.token = period.UTC().Format(time.RFC3339Nano)
	}
	return s.token, "", s.redactor.Error(err)
}

func (s *sourceBatch) read(ctx context.Context) (*source.Slice, error) {
	slice, err := s.batch.Read(ctx)
	if _, unseen := errors.AsType[source.Unseen](err); unseen {
		return nil, err
	}
	return slice, s.redactor.Error(err)
}

func (s *sourceBatch) close() {
	_ = s.batch.Close() // a source keeps nothing that a failure here could lose
	s.reader.close()
}

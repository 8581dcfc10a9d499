package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"sluice/internal/fault"
	"sluice/internal/lake"
	"sluice/internal/planner"
	"sluice/internal/source"
	"sluice/internal/store"
)

// A slice of a table is whole versions, up to about this much.
const (
	sliceRows  = 1_000_000
	sliceBytes = 64 << 20
)

// tablePosition is the last version that a flow has read of a table's generation.
type tablePosition struct {
	Table   int64 `json:"table"`
	Version int64 `json:"version"`
}

// tableStream feeds the rows added to a table, or its changes, after a version.
type tableStream struct {
	flow  *flow
	input *planner.Input
	// The table is either the pipeline's own or another's.
	own     *table
	foreign *foreignDataset

	position tablePosition
	table    store.Table
	// level is the next version to stop at because the table had caught up there.
	level   int64
	atLevel bool
	// levelAsOf is the time up to which that version has all of the table's input.
	levelAsOf time.Time
	// ofPart means that it is a shard's, whose versions are not the table's.
	ofPart bool
}

func (f *flow) openTableStream(input *planner.Input) (*tableStream, error) {
	s := &tableStream{flow: f, input: input, own: f.pass.tables[input.Dataset]}
	if s.own == nil {
		s.foreign = &foreignDataset{flow: f, input: input}
	}
	s.position.Version = max(0, input.FromVersion-1)
	if stored := f.checkpoint.Positions[input.Key]; stored != nil {
		return s, json.Unmarshal(stored, &s.position)
	}
	return s, nil
}

func (s *tableStream) look(ctx context.Context) (outlook, error) {
	name, asOf := s.flow.pass.plan.Short(s.input.Dataset), s.upstreamAsOf()
	switch {
	case s.foreign != nil:
		if _, waitingFor, err := s.foreign.state(ctx); err != nil || waitingFor != "" {
			return outlook{waitingFor: waitingFor}, err
		}
		if err := s.foreign.noteStall(ctx); err != nil {
			return outlook{}, err
		}
		s.table = s.foreign.table()
	case s.input.Changes: // are read from the catalog
		s.table = *s.own.committed.Load()
	default:
		s.table = s.own.seenFrom(s.flow.lane)
	}
	switch {
	case len(s.table.Columns) == 0 && s.own != nil && len(s.own.seenFrom(s.flow.lane).Columns) > 0:
		return outlook{waitingFor: "the commit of " + name, briefly: true}, nil
	case len(s.table.Columns) == 0:
		return outlook{waitingFor: s.flow.firstLoadOf(s.input)}, nil
	case s.position.Table != 0 && s.position.Table != s.table.ID:
		return outlook{}, fault.As(fault.DataLost, fmt.Errorf(
			"%s was rebuilt since this flow last read it: run with --full-refresh=%s", name, s.flow.progress.Target))
	case !s.table.AppendOnly && !s.input.Changes:
		return outlook{}, planner.NotAppendOnly(name)
	}
	level := s.table.Loaded && !s.table.Partial
	if level && s.level <= s.position.Version {
		s.level, s.levelAsOf = s.table.Version, asOf
	}
	s.atLevel = s.atLevel || level && s.position.Version >= s.table.Version
	// Until the upstream flows end, a merge looks at how much they have written.
	return outlook{fresh: s.table.Version > s.position.Version, large: s.table.Version-s.position.Version >= mergeVersions}, nil
}

// mergeVersions is how many commits of its input a triggered merge lets gather.
const mergeVersions = 16

func (s *tableStream) take(ctx context.Context) (slice *source.Slice, err error) {
	after, through := s.position.Version, max(s.table.Version, s.position.Version)
	if s.level > after {
		through = s.level
	}
	slice = &source.Slice{Shape: s.input.ShapeOf(s.table.Columns)}
	var scan lake.Scan
	switch {
	case through == after, s.flow.round != nil:
	case s.input.Changes:
		scan, slice.Rows, err = s.changes(ctx, after, through)
	default:
		scan, slice.Rows, through, err = s.rows(ctx, after, through)
	}
	s.flow.lane.step.Defer(scan.Release)
	if err != nil {
		return nil, err
	}
	if through > after {
		slice.Query, slice.Origin, s.atLevel = scan.SQL, s.origin(after, through), through == s.level
	}
	if s.own != nil && !s.input.Changes {
		slice.Split = func() []source.Part { return s.versions(ctx, after, through) }
	}
	s.position = tablePosition{Table: s.table.ID, Version: through}
	slice.Partial, slice.Lag = !s.atLevel, source.Lag{Amount: s.table.Version - through, Unit: "commits"}
	slice.Position, err = json.Marshal(s.position)
	return slice, err
}

func (s *tableStream) rows(ctx context.Context, after, limit int64) (scan lake.Scan, rows, through int64, err error) {
	files, err := s.flow.filesOf(ctx, s.own, s.table, after)
	if err != nil {
		return scan, 0, 0, err
	}
	var bytes, last int64
	through, exact := limit, true
	for i, file := range files {
		if file.FirstVersion > limit || file.FirstVersion > last && (rows >= sliceRows || bytes >= sliceBytes) {
			files, through = files[:i], min(limit, file.FirstVersion-1)
			break
		}
		rows, bytes, last = rows+file.Rows, bytes+file.Bytes, max(last, file.LastVersion)
		exact = exact && file.FirstVersion > after && file.LastVersion <= limit
	}
	if own := s.own; own != nil && own.lane == s.flow.lane && own.staged != "" && after+1 == own.draft.NextVersion() {
		return lake.Scan{SQL: own.staged}, rows, through, nil
	}
	scan, err = s.flow.pass.Lake.Scan(ctx, s.table.Columns, files, lake.ScanOptions{After: after, Through: through})
	if err == nil && !exact {
		rows, err = s.count(ctx, scan)
	}
	return scan, rows, through, err
}

func (s *tableStream) changes(ctx context.Context, after, through int64) (scan lake.Scan, rows int64, err error) {
	err = s.flow.pass.Store.Snapshot(ctx, func(q store.Queries) (err error) {
		scan, err = s.flow.pass.Lake.Changes(ctx, q, s.table, after, through)
		return err
	})
	if err == nil {
		rows, err = s.count(ctx, scan)
	}
	return scan, rows, err
}

func (s *tableStream) count(ctx context.Context, scan lake.Scan) (rows int64, err error) {
	err = s.flow.lane.conn.QueryRowContext(ctx, "SELECT count(*) FROM ("+scan.SQL+")").Scan(&rows)
	return rows, err
}

// origin follows rows that are new in this step back to their source.
func (s *tableStream) origin(after, through int64) string {
	name := s.flow.pass.plan.Short(s.input.Dataset)
	switch {
	case s.ofPart:
		return fmt.Sprintf("%s, from %s", name, s.own.draft.Origin)
	case through > after+1:
		return fmt.Sprintf("%s versions %d to %d", name, after+1, through)
	case s.own != nil && s.own.lane == s.flow.lane && s.own.draft.Origin != "" && through == s.own.draft.NextVersion():
		return fmt.Sprintf("%s version %d, from %s", name, through, s.own.draft.Origin)
	default:
		return fmt.Sprintf("%s version %d", name, through)
	}
}

// tracedVersions bounds the search for the one on which a flow fails.
const tracedVersions = 200

// versions divides a slice by commit. It gives as many as it can, since the failure
// that is being traced matters more than one here.
func (s *tableStream) versions(ctx context.Context, after, through int64) (parts []source.Part) {
	for version := after + 1; version <= min(through, after+tracedVersions); version++ {
		scan, _, _, err := s.rows(ctx, version-1, version)
		s.flow.lane.step.Defer(scan.Release)
		if err != nil {
			break
		}
		part := source.Part{Origin: s.origin(version-1, version), Query: scan.SQL}
		if from, _ := s.flow.pass.Store.Origin(ctx, s.table.ID, version); from != "" {
			part.Origin += ", from " + from
		}
		parts = append(parts, part)
	}
	return parts
}

func (s *tableStream) reach(context.Context) reach {
	latest := s.table
	if s.own != nil {
		latest = s.own.seenFrom(s.flow.lane)
	}
	at := reach{behind: !s.atLevel, exhausted: s.position.Version >= latest.Version}
	switch {
	case at.behind, s.foreign != nil && s.foreign.stalled:
	case at.exhausted:
		at.asOf = s.upstreamAsOf()
	case s.position.Version >= s.level: // a busy table has always moved on by now
		at.asOf = s.levelAsOf
	}
	return at
}

// upstreamAsOf is the time up to which the flows that write the table have all of their input.
func (s *tableStream) upstreamAsOf() time.Time {
	earliest := time.Now()
	for _, upstream := range s.flow.upstream(func(in *planner.Input) bool { return in == s.input }) {
		if asOf := time.Unix(0, upstream.asOf.Load()); upstream.Kind != planner.AppendOnce && asOf.Before(earliest) {
			earliest = asOf
		}
	}
	return earliest
}

func (s *tableStream) close() {
	if s.foreign != nil {
		s.foreign.close()
	}
}

// filesOf lists a table's files as the flow's lane sees them. Own is nil for
// another pipeline's table.
func (f *flow) filesOf(ctx context.Context, own *table, table store.Table, after int64) ([]store.File, error) {
	if own != nil && own.lane == f.lane {
		return own.draft.Files(ctx, after)
	}
	return f.pass.Store.Files(ctx, table.ID, after, table.Version)
}

package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/jackc/pglogrepl"

	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/source"
)

const (
	changeColumn   = "_change_type"
	sequenceColumn = "_sequence"

	// A slice ends with the first transaction that takes it past either limit.
	sliceRows  = 250_000
	sliceBytes = 64 << 20
	// idleBytes is how much log of other tables is worth a commit to release it.
	idleBytes = 16 << 20
)

// changeColumns come first, so that a column added to the table goes at the end.
var changeColumns = []column{
	{Name: changeColumn, Type: schema.Of(schema.String)},
	{Name: sequenceColumn, Type: schema.Of(schema.Long)},
}

// logStream gives a snapshot of a table, then each change to it in commit order.
type logStream struct {
	decoder
	slot    string
	bounded bool
	feed    *feed // nil until the first changes are asked for
	// end is where the log ended at the last look; given is the last slice's LSN.
	end, given pglogrepl.LSN
	partial    bool
	committed  atomic.Uint64
}

type logPosition struct {
	Method string `json:"method"`
	Table  uint32 `json:"table"`
	// LSN follows the last transaction read. It is zero before the snapshot.
	LSN      pglogrepl.LSN `json:"lsn"`
	Sequence int64         `json:"sequence"`
	// Columns is every column seen so far, after changeColumns.
	Columns []column `json:"columns"`
	// Rewrites counts the updates, deletes and truncates.
	Rewrites int64 `json:"rewrites"`
}

func openLog(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
	s := &logStream{slot: slotName(env.Identity), bounded: from.Bounded}
	if err := decodePosition(from.Position, &s.position); err != nil {
		return nil, err
	}
	var err error
	if s.reader, err = openReader(ctx, env, options); err != nil {
		return nil, err
	}
	s.given = s.position.LSN
	s.committed.Store(uint64(s.position.LSN))
	return s, nil
}

// loggedColumns leaves out generated columns, which the log does not carry.
func loggedColumns(t table) ([]column, error) {
	columns := slices.Concat(changeColumns, slices.DeleteFunc(t.Columns, func(c column) bool { return c.Generated }))
	return columns, checkNames(columns)
}

func (s *logStream) Shape(ctx context.Context) (source.Shape, error) {
	if s.position.LSN != 0 {
		return shapeOf(s.position.Columns), nil
	}
	t, err := s.describe(ctx)
	if err != nil {
		return source.Shape{}, s.wrap(err)
	}
	columns, err := loggedColumns(t)
	return shapeOf(columns), s.wrap(err)
}

func (s *logStream) Committed(stored json.RawMessage) {
	var position logPosition
	if decodePosition(stored, &position) == nil && uint64(position.LSN) > s.committed.Load() {
		s.committed.Store(uint64(position.LSN))
	}
}

func (s *logStream) stopFeed() {
	if s.feed != nil {
		s.feed.close()
		s.feed = nil
	}
}

func (s *logStream) Close() error {
	s.stopFeed()
	return s.reader.Close()
}

// LostHistory reports changes that a new snapshot would not show.
func (s *logStream) LostHistory(context.Context) (string, error) {
	if s.position.Rewrites == 0 {
		return "", nil
	}
	return fmt.Sprintf("%s holds only its current rows, not those from before the %d updates, deletes and truncates that were read", s.name, s.position.Rewrites), nil
}

func (s *logStream) Next(ctx context.Context) (*source.Slice, error) {
	s.rows = s.newSpool()
	defer s.rows.discard()
	read, first := s.readChanges, s.position.LSN == 0
	if first {
		read = s.readSnapshot
	}
	switch worthCommit, err := read(ctx); {
	case err != nil:
		return nil, s.wrap(err)
	case !worthCommit && s.bounded:
		return nil, io.EOF
	case !worthCommit:
		return nil, nil
	}
	slice, err := s.slice(ctx)
	if err != nil && first {
		err = s.abandon(ctx, err)
	}
	return slice, s.wrap(err)
}

func (s *logStream) slice(ctx context.Context) (*source.Slice, error) {
	end, err := s.checkSlot(ctx)
	if err != nil {
		return nil, err
	}
	position, err := json.Marshal(s.position)
	if err != nil {
		return nil, err
	}
	slice, err := s.rows.slice(ctx, s.position.Columns, "")
	if err != nil {
		return nil, err
	}
	s.given, s.partial = s.position.LSN, s.position.LSN < s.end
	slice.Position, slice.Partial = position, s.partial
	slice.Origin = fmt.Sprintf("%s up to %s", s.name, s.position.LSN)
	slice.Lag = source.Lag{Amount: max(0, int64(end-s.position.LSN)), Unit: "bytes"}
	return slice, nil
}

// readSnapshot makes the slot and reads the table as it was where the slot begins.
func (s *logStream) readSnapshot(ctx context.Context) (bool, error) {
	t, err := s.describe(ctx)
	if err != nil {
		return false, err
	}
	if err := s.checkSetup(ctx, t); err != nil {
		return false, err
	}
	replication, err := connectForReplication(ctx, s.conn)
	if err != nil {
		return false, err
	}
	defer func() { _ = disconnect(replication) }() // it has only held the snapshot
	slot, err := s.createSlot(ctx, replication, t)
	if err != nil {
		return false, err
	}
	start, err := pglogrepl.ParseLSN(slot.ConsistentPoint)
	if err != nil {
		return false, err
	}
	var columns []column
	err = s.inSnapshot(ctx, t, slot.SnapshotName, func(t table) (err error) {
		if columns, err = loggedColumns(t); err != nil {
			return err
		}
		return s.rows.copy(ctx, fmt.Sprintf("SELECT 0, 'insert', %d, %s FROM %s", start, selectList(columns[len(changeColumns):]), t.Quoted))
	})
	if err != nil {
		return false, s.abandon(ctx, err)
	}
	s.position = logPosition{Method: methodLog, Table: t.ID, LSN: start, Sequence: int64(start), Columns: columns}
	if s.bounded {
		s.end = start
	}
	return true, nil
}

// readChanges reads whole transactions, and reports whether they make a slice.
func (s *logStream) readChanges(ctx context.Context) (bool, error) {
	if s.bounded && s.end != 0 && s.position.LSN >= s.end {
		return false, nil
	}
	if err := s.lookAhead(ctx); err != nil {
		return false, err
	}
	for {
		if err := s.readAwhile(ctx); err != nil {
			return false, err
		}
		reached := s.position.LSN >= s.end
		if !s.inTransaction && (reached || s.rows.rows > 0 || !s.bounded) {
			return s.rows.rows > 0 || s.partial && reached || s.position.LSN-s.given >= idleBytes, nil
		}
	}
}

// lookAhead starts the feed if need be, and finds the next end to reach.
func (s *logStream) lookAhead(ctx context.Context) error {
	end, err := s.checkSlot(ctx)
	if err != nil {
		return err
	}
	if s.feed == nil {
		if s.feed, err = startFeed(ctx, s.conn, s.slot, s.position.LSN, &s.committed); err != nil {
			return err
		}
	}
	switch {
	case s.bounded && s.end == 0:
		// Committing a marker flushes the log, so the feed is sure to get this far.
		return s.conn.QueryRow(ctx, "SELECT pg_logical_emit_message(true, 'sluice', '')::text, set_config('synchronous_commit', 'local', true)").Scan(&s.end, nil)
	case s.position.LSN >= s.end:
		s.end = end
	}
	return nil
}

// readAwhile reads for one poll interval, or until there is enough for a slice.
func (s *logStream) readAwhile(ctx context.Context) error {
	poll, cancel := context.WithTimeout(ctx, source.PollInterval)
	defer cancel()
	for {
		next, err := s.feed.receive(poll)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.decode(ctx, next); err != nil {
			return err
		}
		full := s.rows.rows >= sliceRows || s.rows.bytes >= sliceBytes
		caughtUp := s.position.LSN >= s.end && (s.rows.rows > 0 || s.bounded)
		if !s.inTransaction && (full || caughtUp) {
			return nil
		}
	}
}

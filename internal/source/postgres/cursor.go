package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
)

// cursorStream polls a table for new row versions.
//
// A cursor's value cannot say what is new: it is drawn before the commit, repeats,
// and may be NULL. So the cursor only orders the rows. A row is new if the
// transaction that wrote it, its xmin, is one whose rows have not been read.
type cursorStream struct {
	*reader
	cursor   string
	bounded  bool
	polled   bool
	nextScan time.Time
	position cursorPosition
}

type cursorPosition struct {
	Method string `json:"method"`
	Server string `json:"server"`
	// Unread is the transactions whose rows are still to come.
	Unread transactions `json:"unread"`
	// Next is above every transaction that had ended.
	Next int64 `json:"next"`
	// Parts have been read before. All rows of any other partition are new.
	Parts []uint32 `json:"parts"`
	Rows  int64    `json:"rows"`
}

func openCursor(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
	s := &cursorStream{cursor: options[optionCursor], bounded: from.Bounded, position: cursorPosition{Unread: allTransactions}}
	if err := decodePosition(from.Position, &s.position); err != nil {
		return nil, err
	}
	var err error
	if s.reader, err = openReader(ctx, env, options); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *cursorStream) Committed(json.RawMessage) {}

func (s *cursorStream) Shape(ctx context.Context) (source.Shape, error) {
	t, err := s.table(ctx)
	return shapeOf(t.Columns), s.wrap(err)
}

func (s *cursorStream) table(ctx context.Context) (table, error) {
	t, err := s.describe(ctx)
	switch {
	case err != nil:
		return t, err
	case !t.stored():
		return t, fault.Userf("only a table can be streamed; read a view without STREAM, in a materialized view")
	case indexOf(t.Columns, s.cursor) < 0:
		return t, fault.Userf("the cursor %s is not one of its columns%s", s.cursor, fault.Suggest(s.cursor, shapeOf(t.Columns).Columns.Names()))
	}
	return t, nil
}

func (s *cursorStream) Next(ctx context.Context) (*source.Slice, error) {
	if s.bounded && s.polled {
		return nil, io.EOF
	}
	if !time.Now().Before(s.nextScan) {
		slice, err := s.poll(ctx)
		if s.polled = true; slice != nil || err != nil {
			return slice, s.wrap(err)
		}
	}
	if s.bounded {
		return nil, io.EOF
	}
	return nil, sleep(ctx, source.PollInterval)
}

// poll returns the rows that are new, or nil.
func (s *cursorStream) poll(ctx context.Context) (*source.Slice, error) {
	t, err := s.table(ctx)
	if err != nil {
		return nil, err
	}
	open, next, err := s.stillOpen(ctx, s.position.Unread)
	if err != nil {
		return nil, err
	}
	if s.position.Server != "" && (t.Server != s.position.Server || next < s.position.Next) {
		return nil, lostf("this is not the database that was read before, or it was restored to an earlier time")
	}
	if open == s.position.Unread && slices.Equal(t.Parts, s.position.Parts) {
		return nil, nil
	}
	rows := s.newSpool()
	defer rows.discard()
	var racing []int64
	err = s.inSnapshot(ctx, t, "", func(current table) (err error) {
		t = current
		if racing, next, err = s.committedSince(ctx, open); err != nil {
			return err
		}
		started := time.Now()
		err = rows.copy(ctx, fmt.Sprintf("SELECT xmin, %s FROM %s WHERE tableoid = ANY (%s) AND %s",
			selectList(t.Columns), t.Quoted, idArray(t.Parts), s.position.isNew(next)))
		if s.position.Parts != nil { // a first load says nothing of what a poll costs
			s.nextScan = restUntil(started)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	position := cursorPosition{Method: methodCursor, Server: t.Server, Unread: open, Next: next, Parts: t.Parts, Rows: s.position.Rows + rows.rows}
	if rows.rows == 0 {
		s.position = position
		return nil, nil
	}
	slice, err := rows.slice(ctx, t.Columns, s.cursor)
	if err != nil {
		return nil, err
	}
	if position.Unread, err = rows.withoutWriters(ctx, open, racing); err == nil {
		slice.Position, err = json.Marshal(position)
	}
	if err != nil {
		slice.Release()
		return nil, err
	}
	s.position, slice.Lag = position, source.Lag{Unit: "rows"}
	return slice, nil
}

// isNew is the condition for an unread row, in a snapshot that ends before next.
func (p cursorPosition) isNew(next int64) string {
	if p.Parts == nil {
		return "true"
	}
	return fmt.Sprintf("(tableoid <> ALL (%s) OR %s)", idArray(p.Parts), p.Unread.wroteRow(next))
}

// LostHistory counts the versions that were read and are no longer in the table.
func (s *cursorStream) LostHistory(ctx context.Context) (string, error) {
	t, err := s.table(ctx)
	if err != nil {
		return "", s.wrap(err)
	}
	var kept int64
	err = s.inSnapshot(ctx, t, "", func(t table) error {
		var next int64
		if err := s.conn.QueryRow(ctx, "SELECT "+nextTransaction).Scan(&next); err != nil {
			return err
		}
		query := "SELECT count(*) FROM " + t.Quoted
		if t.Server == s.position.Server {
			query += " WHERE NOT " + s.position.isNew(next)
		}
		return s.conn.QueryRow(ctx, query).Scan(&kept)
	})
	if err != nil || kept >= s.position.Rows {
		return "", s.wrap(err)
	}
	return fmt.Sprintf("%d of the %d row versions read from %s have been updated or deleted since", s.position.Rows-kept, s.position.Rows, s.name), nil
}

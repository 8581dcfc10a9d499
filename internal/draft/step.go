// Package draft holds tables as a step is changing them. Later flows of the step
// read a draft as if it were committed; nobody else sees it until the commit.
//
// New rows go straight to Parquet, and that file is also how they reach the next
// flow. A step that is abandoned leaves only files that no table names.
package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Step is the drafts of one writer, reused from one step to the next. It is not
// safe for concurrent use.
type Step struct {
	// DB is a single connection, since temporary tables belong to one.
	DB     duck.Session
	lake   *lake.Lake
	store  *store.Store
	tables []*Table
	// staged has the size of each temporary table.
	staged []int64
	pins   []func()
}

// NewStep starts with no tables.
func NewStep(db duck.Session, st *store.Store, lk *lake.Lake) *Step {
	return &Step{DB: db, store: st, lake: lk}
}

// Open adds a table that only this writer changes.
func (s *Step) Open(committed store.Table) *Table {
	table := &Table{step: s, committed: committed, pending: pending{Table: committed}}
	s.tables = append(s.tables, table)
	return table
}

// Stage runs a query into a temporary table that lasts until the step ends. Its
// rowid keeps the query's order.
func (s *Step) Stage(ctx context.Context, query string) (name string, rows int64, err error) {
	name = stagedName(len(s.staged))
	if err := s.DB.QueryRowContext(ctx, "CREATE OR REPLACE TEMP TABLE "+name+" AS "+query).Scan(&rows); err != nil {
		return "", 0, duck.Classify(err)
	}
	s.staged = append(s.staged, rows)
	return name, rows, nil
}

func stagedName(i int) string { return fmt.Sprintf("%sstaged_%d", schema.InternalPrefix, i) }

// leftRows is the size up to which a temporary table is left for a later step to replace.
const leftRows = 2048

// Exec runs a statement and returns how many rows it changed.
func (s *Step) Exec(ctx context.Context, statement string) (int64, error) {
	result, err := s.DB.ExecContext(ctx, statement)
	if err != nil {
		return 0, duck.Classify(err)
	}
	return result.RowsAffected()
}

// Defer calls release, which may be nil, when the step ends.
func (s *Step) Defer(release func()) {
	if release != nil {
		s.pins = append(s.pins, release)
	}
}

// Savepoint returns a function that undoes all changes made after this call.
func (s *Step) Savepoint() (rollBack func()) {
	saved := make([]pending, len(s.tables))
	for i, table := range s.tables {
		saved[i] = table.pending
	}
	return func() {
		for i, table := range s.tables {
			table.pending = pending{Table: table.committed}
			if i < len(saved) {
				table.pending = saved[i]
			}
		}
	}
}

// Changes lists what the commit must do to tables.
func (s *Step) Changes() []store.TableChange {
	var changes []store.TableChange
	for _, t := range s.tables {
		if t.Version != t.committed.Version || t.Loaded != t.committed.Loaded || t.Partial != t.committed.Partial {
			changes = append(changes, store.TableChange{
				Before: t.committed, After: t.Table, Operation: t.operation, Origin: t.Origin, Widened: t.widened,
				RemoveAll: t.removeAll, Removed: t.removed, Added: t.added,
			})
		}
	}
	return changes
}

// Committed makes the drafts the starting point of the next step.
func (s *Step) Committed() {
	for _, table := range s.tables {
		table.committed = table.Table
		table.pending = pending{Table: table.Table}
	}
}

// End frees the step's temporary tables and the files that it was reading.
func (s *Step) End(ctx context.Context) error {
	for _, release := range slices.Backward(s.pins) {
		release()
	}
	var errs []error
	for i, rows := range s.staged {
		if rows > leftRows {
			_, err := s.DB.ExecContext(ctx, "DROP TABLE "+stagedName(i))
			errs = append(errs, err)
		}
	}
	s.pins, s.staged = nil, nil
	return errors.Join(errs...)
}

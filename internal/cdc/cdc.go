// Package cdc applies AUTO CDC's changes to a table.
//
// Changes to one key are ordered by their sequence and then by arrival, so the
// result never depends on how they were split into batches. Plain SCD 1 needs only
// each row's sequence, kept in an internal column, and tombstones. SCD 2 and
// IGNORE NULL UPDATES can be changed by a late event in the middle of a key's
// past, so they keep every event in a hidden table and replay the touched keys.
//
// A merge searches only the files whose key ranges meet the batch's, and writes only
// those again that hold a row which it changes.
package cdc

import (
	"context"
	"strings"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// The columns that SCD 2 adds.
const (
	StartColumn = "__START_AT"
	EndColumn   = "__END_AT"
)

const (
	sequence  = schema.InternalPrefix + "sequence"
	deletes   = schema.InternalPrefix + "deletes"
	truncates = schema.InternalPrefix + "truncates"
	arrival   = schema.InternalPrefix + "arrival"
	place     = schema.InternalPrefix + "place"
)

// Spec is one AUTO CDC flow. Its expressions are DuckDB SQL over the source's
// columns.
type Spec struct {
	// Columns are the source's columns that the target keeps, the keys among them.
	Columns schema.Columns
	// Values are the expressions for Columns.
	Values       []string
	Keys         schema.Columns
	Sequence     string
	SequenceType schema.Type
	// Order makes a column that holds a sequence into a key to sort it by.
	Order func(column string) string
	// DeleteWhen and TruncateWhen are never NULL.
	DeleteWhen   string
	TruncateWhen string
	// OthersTruncate means that another flow into the target has a TruncateWhen.
	OthersTruncate bool
	// KeepOnNull are the columns whose stored value a NULL leaves alone.
	KeepOnNull schema.Columns
	// History is SCD 2, in which a change to a Tracked column starts a version.
	History bool
	Tracked schema.Columns
	// NullSequenceIsOldest accepts rows with no sequence, as older than any other.
	NullSequenceIsOldest bool
}

// TargetColumns are the columns of the target, internal ones included.
func (s Spec) TargetColumns() schema.Columns {
	switch {
	case s.History:
		return s.with(s.sequenceColumn(StartColumn), s.sequenceColumn(EndColumn))
	case s.replays() || s.Sequence == "":
		return s.Columns
	default:
		return s.with(s.sequenceColumn(sequence))
	}
}

// Signature changes when stored rows and state no longer suit the spec.
func (s Spec) Signature() string {
	kind := "SCD 1"
	if s.History {
		kind = "SCD 2"
	} else if s.replays() {
		kind = "SCD 1 ignoring NULL updates"
	}
	return kind + " with keys " + strings.ToLower(strings.Join(s.Keys.Names(), ", ")) + " and sequence " + order(s.SequenceType)
}

// order names a sequence's type so that a widening, which keeps the order, keeps the name.
func order(t schema.Type) string {
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal:
		return "NUMBER"
	case schema.Struct:
		return "STRUCT<" + t.Fields.Join(func(c schema.Column) string { return c.Name + ": " + order(c.Type) }) + ">"
	default:
		return t.String()
	}
}

// Unusable is a condition for source rows that cannot be placed: they have no
// key or no sequence.
func (s Spec) Unusable() string {
	var missing []string
	for _, key := range s.Keys {
		missing = append(missing, key.Quoted()+" IS NULL")
	}
	condition := "(" + strings.Join(missing, " OR ") + ") AND NOT " + s.TruncateWhen
	if !s.NullSequenceIsOldest {
		condition += " OR (" + s.Sequence + ") IS NULL"
	}
	return condition
}

// Apply merges the changes that a query gives, in source order, into the target.
func Apply(ctx context.Context, step *draft.Step, target *draft.Table, spec Spec, changes string) (store.Counters, error) {
	if err := target.Extend(spec.TargetColumns()); err != nil {
		return store.Counters{}, err
	}
	target.AppendOnly, target.Unordered = false, true
	events, rows, err := step.Stage(ctx, spec.events(changes))
	if err != nil || rows == 0 {
		return store.Counters{}, err
	}
	m := &merge{Spec: spec, step: step, target: target, events: events, eventRows: rows}
	if spec.TruncateWhen != "false" {
		err := step.DB.QueryRowContext(ctx, "SELECT bool_or("+truncates+") FROM "+events).Scan(&m.truncating)
		if err != nil {
			return store.Counters{}, duck.Classify(err)
		}
	}
	apply := m.keepLatest
	if spec.replays() {
		apply = m.replay
	}
	counters, err := apply(ctx)
	if err != nil {
		return counters, err
	}
	return counters, m.indexKeys(ctx, counters.FilesRewritten)
}

// merge is one batch on its way into the target.
type merge struct {
	Spec
	step   *draft.Step
	target *draft.Table
	// files are those of the target that were searched for the batch's keys.
	files []store.File
	// events is a temporary table of eventColumns, in order of arrival.
	events string
	// eventRows is their number, or 0 for an Overwrite.
	eventRows  int64
	truncating bool
	// keyRanges is a temporary table of the batch's, once they have been needed.
	keyRanges string
}

func (s Spec) replays() bool { return s.History || len(s.KeepOnNull) > 0 }

func (s Spec) meetsTruncates() bool { return s.TruncateWhen != "false" || s.OthersTruncate }

// place names the column that numbers a batch's events from 0. A user's column can hide
// DuckDB's own, which costs nothing.
func (s Spec) place() string {
	if s.Columns.Index("rowid") >= 0 {
		return place
	}
	return "rowid"
}

func (s Spec) with(more ...schema.Column) schema.Columns {
	return append(s.Columns[:len(s.Columns):len(s.Columns)], more...)
}

func (s Spec) sequenceColumn(name string) schema.Column {
	return schema.Column{Name: name, Type: s.SequenceType}
}

func (s Spec) eventColumns() schema.Columns {
	flag := schema.Of(schema.Boolean)
	return s.with(s.sequenceColumn(sequence), schema.Column{Name: deletes, Type: flag}, schema.Column{Name: truncates, Type: flag})
}

func (s Spec) events(changes string) string {
	values := append(s.Values[:len(s.Values):len(s.Values)], s.Sequence, s.DeleteWhen, s.TruncateWhen)
	for i, column := range s.eventColumns() {
		values[i] += " AS " + column.Quoted()
	}
	if s.place() == place {
		values = append(values, "row_number() OVER () - 1 AS "+place)
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM (" + changes + ")"
}

func names(columns schema.Columns) string { return columns.Join(schema.Column.Quoted) }

// same is the condition that rows a and b agree in the columns.
func same(columns schema.Columns, a, b string) string {
	conditions := []string{"true"}
	for _, c := range columns {
		conditions = append(conditions, a+"."+c.Quoted()+" IS NOT DISTINCT FROM "+b+"."+c.Quoted())
	}
	return strings.Join(conditions, " AND ")
}

// sameKey is same for keys, which are never NULL. Plain equality lets DuckDB
// skip row groups by the other side's range.
func (s Spec) sameKey(a, b string) string {
	conditions := make([]string, len(s.Keys))
	for i, c := range s.Keys {
		conditions[i] = a + "." + c.Quoted() + " = " + b + "." + c.Quoted()
	}
	return strings.Join(conditions, " AND ")
}

// older is the condition that row a's sequence comes before row b's.
func (s Spec) older(a, b string) string {
	a, b = a+"."+sequence, b+"."+sequence
	return "coalesce(" + s.Order(a) + " < " + s.Order(b) + ", " + b + " IS NOT NULL)"
}

package cdc

import (
	"context"
	"fmt"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// ofTouchedKeys narrows the relation before it to the batch's keys. A truncate
// touches them all.
func (m *merge) ofTouchedKeys(alias string) string {
	if m.truncating {
		return ""
	}
	return "SEMI JOIN " + m.events + " e ON " + m.sameKey(alias, "e")
}

// touchedRows stages the target's rows for the batch's keys, each with its file.
func (m *merge) touchedRows(ctx context.Context) (table string, rows int64, err error) {
	if len(m.files) == 0 {
		return "", 0, nil
	}
	// Reading only the keys first spares the other columns of untouched files.
	scan, err := m.target.Scan(ctx, m.files, lake.ScanOptions{WithFile: true})
	if err != nil {
		return "", 0, err
	}
	if m.files, err = m.filesOf(ctx, "("+scan+") o "+m.ofTouchedKeys("o")); err != nil || len(m.files) == 0 {
		return "", 0, err
	}
	if scan, err = m.target.Scan(ctx, m.files, lake.ScanOptions{WithFile: true}); err != nil {
		return "", 0, err
	}
	return m.step.Stage(ctx, "SELECT * FROM ("+scan+") o "+m.ofTouchedKeys("o"))
}

// filesOf lists the files that a relation's rows come from.
func (m *merge) filesOf(ctx context.Context, relation string) ([]store.File, error) {
	rows, err := m.step.DB.QueryContext(ctx, "SELECT DISTINCT "+lake.FileColumn+" FROM "+relation+" ORDER BY 1")
	if err != nil {
		return nil, duck.Classify(err)
	}
	defer rows.Close()
	var files []store.File
	for rows.Next() {
		var i int
		if err := rows.Scan(&i); err != nil {
			return nil, err
		}
		files = append(files, m.files[i])
	}
	return files, duck.Classify(rows.Err())
}

// exchange takes the outgoing rows, if there is such a query, out of the target
// and puts the incoming ones in. Only files with an outgoing row are rewritten.
func (m *merge) exchange(ctx context.Context, outgoing, incoming string) (counters store.Counters, err error) {
	var outgoingRows int64
	if outgoing != "" {
		if outgoing, outgoingRows, err = m.step.Stage(ctx, outgoing); err != nil {
			return counters, err
		}
	}
	if outgoingRows > 0 {
		if counters, err = m.remove(ctx, outgoing, incoming); err != nil {
			return counters, err
		}
	}
	counters.Written, err = m.target.Append(ctx, incoming, m.TargetColumns())
	return counters, err
}

func (m *merge) remove(ctx context.Context, outgoing, incoming string) (counters store.Counters, err error) {
	files, err := m.filesOf(ctx, outgoing)
	if err != nil {
		return counters, err
	}
	m.target.Remove(files)
	counters.FilesRewritten = int64(len(files))
	for group := range lake.Fitting(m.target.Table, files) {
		scan, err := m.target.Scan(ctx, group, lake.ScanOptions{})
		if err != nil {
			return counters, err
		}
		kept := fmt.Sprintf(`SELECT * FROM (%s) a ANTI JOIN %s b ON %s`, scan, outgoing, m.sameRow("a", "b"))
		if _, err := m.target.Append(ctx, kept, m.target.Columns); err != nil {
			return counters, err
		}
	}
	deleted := fmt.Sprintf(`SELECT count(*) FROM %s a ANTI JOIN (%s) b ON %s`, outgoing, incoming, m.sameRow("a", "b"))
	if err := m.step.DB.QueryRowContext(ctx, deleted).Scan(&counters.Deleted); err != nil {
		return counters, duck.Classify(err)
	}
	return counters, m.recordChanges(ctx, outgoing, incoming)
}

// sameRow is the condition that a and b are states of one row of the target.
func (m *merge) sameRow(a, b string) string {
	if m.History {
		return m.sameKey(a, b) + " AND " + same(schema.Columns{m.sequenceColumn(StartColumn)}, a, b)
	}
	return m.sameKey(a, b)
}

// recordChanges writes the rows of table_changes. A commit that only inserts
// needs none, because its new files are its changes.
func (m *merge) recordChanges(ctx context.Context, outgoing, incoming string) error {
	changes, err := m.target.Hidden(ctx, store.ChangesRole)
	if err != nil {
		return err
	}
	visible := m.TargetColumns().Visible()
	side := func(rows, other, alone, paired string) string {
		return fmt.Sprintf(`
			SELECT CASE WHEN EXISTS (FROM %[2]s b WHERE %[3]s) THEN '%[6]s' ELSE '%[5]s' END AS _change_type,
			       %[7]d AS _commit_version, %[8]s
			FROM %[1]s a ANTI JOIN %[2]s b ON %[4]s`,
			rows, other, m.sameRow("a", "b"), same(visible, "a", "b"), alone, paired, m.target.NextVersion(), names(visible))
	}
	incoming = "(" + incoming + ")"
	if err := changes.Extend(slices.Concat(lake.ChangeColumns[:2], m.target.Columns.Visible())); err != nil {
		return err
	}
	query := side(outgoing, incoming, "delete", "update_preimage") + " UNION ALL " + side(incoming, outgoing, "insert", "update_postimage")
	_, err = changes.Append(ctx, query, slices.Concat(lake.ChangeColumns[:2], visible))
	return err
}

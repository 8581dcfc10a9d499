package cdc

import (
	"context"
	"fmt"
	"slices"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// manyRows is the size from which another statement costs less than the work that it saves.
const manyRows = 16384

// touchedRows stages the target's rows for the batch's keys, each with its file.
func (m *merge) touchedRows(ctx context.Context) (table string, rows int64, err error) {
	if m.files, err = m.candidates(ctx, m.target); err != nil || len(m.files) == 0 {
		return "", 0, err
	}
	touched, err := m.touchedIn(ctx, m.target, &m.files)
	if err != nil || len(m.files) == 0 {
		return "", 0, err
	}
	return m.step.Stage(ctx, touched)
}

// touchedIn returns a query for the rows of the batch's keys among some of a table's
// files, and narrows those down to the ones that the query reads.
func (m *merge) touchedIn(ctx context.Context, table *draft.Table, files *[]store.File) (string, error) {
	scan, err := table.Scan(ctx, *files, lake.ScanOptions{WithFile: true})
	if err != nil || m.truncating {
		return scan, err
	}
	keys := m.events
	if rowsOf(*files) >= manyRows {
		// Reading only the keys first spares the other columns of untouched files.
		keys, _, err = m.step.Stage(ctx, fmt.Sprintf("SELECT %s, %s FROM (%s) o SEMI JOIN %s e ON %s", names(m.Keys), lake.FileColumn, scan, keys, m.sameKey("o", "e")))
		if err != nil {
			return "", err
		}
		if *files, err = m.filesOf(ctx, keys, *files); err != nil {
			return "", err
		}
		if scan, err = table.Scan(ctx, *files, lake.ScanOptions{WithFile: true}); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("SELECT * FROM (%s) o SEMI JOIN %s e ON %s", scan, keys, m.sameKey("o", "e")), nil
}

func rowsOf(files []store.File) (rows int64) {
	for _, file := range files {
		rows += file.Rows
	}
	return rows
}

// filesOf lists the files that a relation's rows come from, among those scanned.
func (m *merge) filesOf(ctx context.Context, relation string, scanned []store.File) ([]store.File, error) {
	indexes, err := column[int](ctx, m.step.DB, "SELECT DISTINCT "+lake.FileColumn+" FROM "+relation+" ORDER BY 1")
	files := make([]store.File, len(indexes))
	for i, index := range indexes {
		files[i] = scanned[index]
	}
	return files, err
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
	columns := m.TargetColumns()
	if outgoingRows > 0 {
		if counters.FilesRewritten, err = m.remove(ctx, outgoing); err != nil {
			return counters, err
		}
		recorded := "(" + incoming + ")"
		if m.eventRows-outgoingRows >= manyRows {
			same := m.sameRow()
			if recorded, _, err = m.step.Stage(ctx, fmt.Sprintf(`FROM (%s) a SEMI JOIN %s b ON %s`, incoming, outgoing, same)); err != nil {
				return counters, err
			}
			columns = slices.Concat(columns, schema.Columns{lake.InsertedColumn})
			incoming = fmt.Sprintf(`SELECT *, %d AS %s FROM (%s) a ANTI JOIN %s b ON %s UNION ALL SELECT *, NULL FROM %s`,
				m.target.NextVersion(), lake.InsertedColumn.Quoted(), incoming, outgoing, same, recorded)
		}
		if counters.Deleted, err = m.recordChanges(ctx, outgoing, recorded); err != nil {
			return counters, err
		}
	}
	counters.Written, err = m.target.Append(ctx, incoming, columns)
	return counters, err
}

// remove writes the files that hold the outgoing rows again, without them.
func (m *merge) remove(ctx context.Context, outgoing string) (rewritten int64, err error) {
	files, err := m.filesOf(ctx, outgoing, m.files)
	if err != nil {
		return 0, err
	}
	m.target.Remove(files)
	scan, err := m.target.Scan(ctx, files, lake.ScanOptions{})
	if err != nil {
		return 0, err
	}
	columns := slices.DeleteFunc(slices.Clone(m.target.Columns), func(c schema.Column) bool { return c.Name == lake.InsertedColumn.Name })
	_, err = m.target.Append(ctx, fmt.Sprintf(`SELECT * FROM (%s) a ANTI JOIN %s b ON %s`, scan, outgoing, m.sameRow()), columns)
	return int64(len(files)), err
}

// sameRow is the condition that rows a and b are states of one row of the target.
func (m *merge) sameRow() string {
	const a, b = "a", "b"
	if m.History {
		return m.sameKey(a, b) + " AND " + same(schema.Columns{m.sequenceColumn(StartColumn)}, a, b)
	}
	return m.sameKey(a, b)
}

// recordChanges writes the rows of table_changes. A commit that only inserts
// needs none, because its new files are its changes.
func (m *merge) recordChanges(ctx context.Context, outgoing, incoming string) (deleted int64, err error) {
	count := fmt.Sprintf(`SELECT count(*) FROM %s a ANTI JOIN %s b ON %s`, outgoing, incoming, m.sameRow())
	if err := m.step.DB.QueryRowContext(ctx, count).Scan(&deleted); err != nil {
		return 0, duck.Classify(err)
	}
	changes, err := m.target.Hidden(ctx, store.ChangesRole)
	if err != nil {
		return 0, err
	}
	visible := m.TargetColumns().Visible()
	isPaired := func(other string) string { return fmt.Sprintf("EXISTS (FROM %s b WHERE %s)", other, m.sameRow()) }
	side := func(rows, other, condition, alone, paired string) string {
		return fmt.Sprintf(`
			SELECT CASE WHEN %[3]s THEN '%[6]s' ELSE '%[5]s' END AS _change_type, %[7]d AS _commit_version, %[8]s
			FROM %[1]s a ANTI JOIN %[2]s b ON %[4]s`,
			rows, other, condition, same(visible, "a", "b"), alone, paired, m.target.NextVersion(), names(visible))
	}
	replaced := "true"
	if deleted > 0 {
		replaced = isPaired(incoming)
	}
	if err := changes.Extend(slices.Concat(lake.ChangeColumns[:2], m.target.Columns.Visible())); err != nil {
		return 0, err
	}
	query := side(outgoing, incoming, replaced, "delete", "update_preimage") +
		" UNION ALL " + side(incoming, outgoing, isPaired(outgoing), "insert", "update_postimage")
	_, err = changes.Append(ctx, query, slices.Concat(lake.ChangeColumns[:2], visible))
	return deleted, err
}

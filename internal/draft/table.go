package draft

import (
	"cmp"
	"context"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// pending is a table with a step's changes. Its slices are never changed in
// place, so a copy is a savepoint.
type pending struct {
	store.Table
	operation string
	// Origin says where the step's new rows came from.
	Origin    string
	widened   bool
	removeAll bool
	removed   []string
	added     []store.File
}

// Table is a table as the current step has left it so far.
type Table struct {
	pending
	// Unordered means that the order of its rows need not be kept.
	Unordered bool
	committed store.Table
	step      *Step
	// largest is of the files last listed. It shows how wide the rows are.
	largest store.File
}

// Hidden returns the hidden table with that role beside this one.
func (t *Table) Hidden(ctx context.Context, role string) (*Table, error) {
	for _, other := range t.step.tables {
		if other.ParentID == t.ID && other.Role == role {
			return other, nil
		}
	}
	hidden, err := t.step.store.EnsureHiddenTable(ctx, t.Table, role)
	if err != nil {
		return nil, err
	}
	return t.step.Open(hidden), nil
}

// NextVersion is the version that this step's changes will have.
func (t *Table) NextVersion() int64 { return t.committed.Version + 1 }

// Extend adds the columns and struct fields that the table lacks, which old rows
// read as NULL, and widens the types that are too narrow. It rewrites no file.
func (t *Table) Extend(columns schema.Columns) error {
	extended, err := t.Columns.Extended(columns)
	if err != nil {
		return err
	}
	widened := !t.Columns.Equal(extended[:len(t.Columns)])
	if widened || !slices.EqualFunc(extended, t.Columns, sameColumn) {
		t.Columns, t.widened = extended, t.widened || widened
		t.touch(store.AppendOperation)
	}
	return nil
}

// Append adds a query's rows, matching its columns to the table's by name.
func (t *Table) Append(ctx context.Context, query string, columns schema.Columns) (rows int64, err error) {
	if err := t.Extend(columns); err != nil {
		return 0, err
	}
	files, err := t.write(ctx, byName(query, columns, t.Columns))
	if err != nil || len(files) == 0 {
		return 0, duck.Classify(err)
	}
	t.touch(store.AppendOperation)
	for i := range files {
		files[i].FirstVersion, files[i].LastVersion = t.Version, t.Version
		rows += files[i].Rows
	}
	t.added = slices.Concat(t.added, files)
	t.Rows += rows
	return rows, nil
}

func (t *Table) write(ctx context.Context, query string) ([]store.File, error) {
	if t.Unordered {
		return t.step.lake.WriteUnordered(ctx, t.step.DB, t.Table, query, t.largest)
	}
	return t.step.lake.Write(ctx, t.step.DB, t.Table, query)
}

// Replace makes a query's rows and columns the whole table. The query may scan
// the table itself.
func (t *Table) Replace(ctx context.Context, query string, columns schema.Columns) (rows int64, err error) {
	t.Columns, t.Rows, t.AppendOnly = nil, 0, false
	t.removeAll, t.removed, t.added = true, nil, nil
	t.touch(store.ReplaceOperation)
	return t.Append(ctx, query, columns)
}

// Remove takes whole files out of the table.
func (t *Table) Remove(files []store.File) {
	for _, file := range files {
		if i := slices.IndexFunc(t.added, func(f store.File) bool { return f.Path == file.Path }); i >= 0 {
			t.added = slices.Concat(t.added[:i], t.added[i+1:])
		} else {
			t.removed = append(slices.Clip(t.removed), file.Path)
		}
		t.Rows -= file.Rows
		t.AppendOnly = false
		t.touch(store.MergeOperation)
	}
}

func (t *Table) touch(how string) {
	t.Version = t.NextVersion()
	if t.operation == "" || t.operation == store.AppendOperation || how == store.ReplaceOperation {
		t.operation = how
	}
}

// Files lists, oldest first, the live files that hold rows added after a version.
func (t *Table) Files(ctx context.Context, after int64) ([]store.File, error) {
	if t.removeAll || after >= t.committed.Version {
		return t.added, nil
	}
	files, err := t.step.store.Files(ctx, t.ID, after, t.committed.Version)
	files = slices.DeleteFunc(files, func(f store.File) bool { return slices.Contains(t.removed, f.Path) })
	if len(files) > 0 {
		t.largest = slices.MaxFunc(files, func(a, b store.File) int { return cmp.Compare(a.Bytes, b.Bytes) })
	}
	return append(files, t.added...), err
}

// Scan returns a query, good until the step ends, for the rows of some of the
// table's files.
func (t *Table) Scan(ctx context.Context, files []store.File, options lake.ScanOptions) (string, error) {
	scan, err := t.step.lake.Scan(ctx, t.Columns, files, options)
	t.step.Defer(scan.Release)
	return scan.SQL, err
}

// ScanAll is Scan for every live file.
func (t *Table) ScanAll(ctx context.Context) (string, error) {
	files, err := t.Files(ctx, 0)
	if err != nil {
		return "", err
	}
	return t.Scan(ctx, files, lake.ScanOptions{})
}

func sameColumn(a, b schema.Column) bool { return a.Name == b.Name && a.Comment == b.Comment }

// byName gives a query the table's columns, in their order and with their types.
func byName(query string, columns, table schema.Columns) string {
	return "SELECT " + table.Join(func(c schema.Column) string {
		value := "NULL"
		if columns.Index(c.Name) >= 0 {
			value = c.Quoted()
		}
		return "CAST(" + value + " AS " + c.Type.DuckDB() + ") AS " + c.Quoted()
	}) + " FROM (" + query + ")"
}

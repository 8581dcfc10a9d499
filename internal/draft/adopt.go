package draft

import (
	"slices"

	"sluice/internal/schema"
	"sluice/internal/store"
)

// CanAdopt reports whether files that another draft of this table wrote, when it had
// those columns, are what this one would have written.
func (t *Table) CanAdopt(columns schema.Columns) bool {
	extended, err := t.Columns.Extended(columns)
	return err == nil && extended[:len(columns)].Equal(columns)
}

// Adopt appends such files.
func (t *Table) Adopt(files []store.File, columns schema.Columns) error {
	if err := t.Extend(columns); err != nil {
		return err
	}
	for _, file := range files {
		t.touch(store.AppendOperation)
		file.FirstVersion, file.LastVersion = t.Version, t.Version
		t.added, t.Rows = append(slices.Clip(t.added), file), t.Rows+file.Rows
	}
	return nil
}

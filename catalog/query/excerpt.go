package query

import "slices"

const (
	maxExcerptRows  = 1000
	maxExcerptBytes = 1 << 20
)

// Excerpt is the start of a result, for a door that holds its answer in memory.
type Excerpt struct {
	Columns []Column `json:"columns,omitzero"`
	Rows    []Row    `json:"rows,omitzero"`
	// Truncated means that the result has more rows.
	Truncated bool `json:"truncated"`

	bytes int
}

// NewExcerpt returns an excerpt with no rows yet.
func NewExcerpt(columns []Column) Excerpt { return Excerpt{Columns: columns, Rows: []Row{}} }

// Add keeps a copy of the row, or sets Truncated if there is no room for it.
func (e *Excerpt) Add(row Row) {
	e.bytes += len(row)
	if e.Truncated = len(e.Rows) == maxExcerptRows || e.bytes > maxExcerptBytes; !e.Truncated {
		e.Rows = append(e.Rows, slices.Clone(row))
	}
}

// Excerpt reads the result's first rows, and closes it.
func (r *Result) Excerpt() (Excerpt, error) {
	defer r.Close()
	excerpt := NewExcerpt(r.Columns)
	for !excerpt.Truncated && r.Next() {
		excerpt.Add(r.Row())
	}
	return excerpt, r.Err()
}

package query

import (
	"sync"

	"sluice/internal/access"
)

// Column is a column of a result.
type Column struct {
	Name string `json:"name"`
	// Type is DuckDB's, such as BIGINT, DECIMAL(10,2) or VARCHAR[].
	Type string `json:"type"`
}

// Result is a statement's rows, read as they are made. It is for one goroutine.
type Result struct {
	// Command is SELECT, GRANT, SHOW TABLES and so on.
	Command string
	// Columns is empty for a statement that gives no rows.
	Columns []Column
	// Rights are what a query rests on, for a door that confirms them while it reads on.
	Rights []access.Right

	read    func() ([]byte, error) // gives nil at the end
	release func()
	row     []byte
	fresh   bool // row has been read, but Next has not yet moved to it
	err     error
}

// newResult reads ahead, so that most failures come before any output.
func newResult(command string, columns []Column, read func() ([]byte, error), release func()) (*Result, error) {
	r := &Result{Command: command, Columns: columns, read: read, release: sync.OnceFunc(release), fresh: true}
	if r.advance(); r.err != nil {
		return nil, r.err
	}
	return r, nil
}

func (r *Result) advance() {
	if r.row, r.err = r.read(); r.row == nil {
		r.Close()
	}
}

// Next moves to the next row. Once it returns false, check Err.
func (r *Result) Next() bool {
	if !r.fresh && r.row != nil {
		r.advance()
	}
	r.fresh = false
	return r.row != nil
}

// Err says why the rows ended early, if they did.
func (r *Result) Err() error { return r.err }

// Close stops the query if it is still running.
func (r *Result) Close() {
	r.row = nil
	r.release()
}

// Row returns the current row, which is valid until Next.
func (r *Result) Row() Row { return r.row }

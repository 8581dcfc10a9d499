package query

import (
	"sluice/internal/guard"
)

// The service writes JSON to a child's standard input: a setup, then one request
// at a time. The child writes lines to a pipe of its own: rows, and replies,
// which start with replyMark. Running a query gives a reply, rows and a reply.
// A Tree travels as the text of DuckDB's own JSON, so no depth makes a message unreadable.
const (
	childFlag = "--query-process"
	// outputPath is the pipe, which DuckDB writes to by name.
	outputPath = "/dev/fd/3"
	outputFD   = 3
	// replyMark is in no JSON text.
	replyMark = 0
	// exitOutOfMemory is the status of a child that outgrew its limit.
	exitOutOfMemory = 3
)

type setup struct {
	Folders     []string
	SpillDir    string
	MemoryBytes int64
	Background  bool
}

type operation int

const (
	parseQuery operation = iota
	renderQuery
	describeQuery
	runQuery
)

type request struct {
	Operation operation
	SQL       string       `json:",omitempty"`
	Tree      string       `json:",omitempty"`
	Views     []guard.View `json:",omitempty"`
	Hides     bool
	TimeZone  string
	// Small means that the query reads so little that one thread is faster than many.
	Small bool
}

type reply struct {
	Description
	SQL  string `json:",omitempty"`
	Tree string `json:",omitempty"`
	// Error is safe to show to the reader.
	Error string
	// Broken, for the log, says what failed through no fault of the query. The
	// process is then of no further use.
	Broken string
}

// Package source is the contract between the engine and each system that rows
// come from.
//
// A source stores nothing. It hands over bounded slices, each with the position
// that follows it, and the engine commits that position with the rows. After
// any failure the engine closes the stream and opens it again at the last
// committed position, so a stream only ever moves forward.
//
// Errors that a retry cannot cure carry fault.User or fault.DataLost.
package source

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"sluice/internal/option"
	"sluice/internal/schema"
)

// Kind declares one table function, such as read_files.
type Kind struct {
	Name    string
	Options []option.Spec
	// Check, which may be nil, refuses combinations of options without any I/O.
	// An option that comes from a secret has no value yet.
	Check func(options option.Checked, streaming bool) error
	// Addresses, which may be nil, lists as host:port where the source connects to
	// by what its SQL says. Addresses in secrets are left out.
	Addresses func(options option.Checked) []string
	// Describe finds the columns for `sluice check`. It needs no service and
	// changes nothing; it returns Unseen if it would have to connect.
	Describe func(ctx context.Context, env Env, options option.Values) (Shape, error)
	// OpenStream is nil if the source cannot stream, OpenBatch if it only streams.
	OpenStream func(ctx context.Context, env Env, options option.Values, from Start) (Stream, error)
	OpenBatch  func(ctx context.Context, env Env, options option.Values) (Batch, error)
}

// Unseen is the error for a source whose columns cannot be known yet. Its text
// says why.
type Unseen string

func (u Unseen) Error() string { return string(u) }

// Env is what the engine lends to one reader.
type Env struct {
	// DB is the pipeline's DuckDB, set to its time zone. The engine reads a slice
	// on another connection, so a slice's tables cannot be temporary ones.
	DB *sql.DB
	// Name is a plain identifier, unique in DB, that starts the name of whatever
	// the reader creates there.
	Name string
	// Identity is the same whenever this input of this flow is opened, until a
	// full refresh, and unique among all installations. It is a plain identifier.
	Identity string
	// ScratchDir is the reader's own folder. The engine removes it.
	ScratchDir string
	// Warn puts a line in the pipeline's event log and shows it to the user.
	Warn func(message string)
	// Once means that a batch's rows are kept for good, so its slice may have Entries.
	Once bool
}

// Shape is the columns of a source.
type Shape struct {
	Columns schema.Columns
	// Hidden columns, such as _metadata, can be named but are not part of *.
	Hidden schema.Columns
}

// Start says where a stream begins.
type Start struct {
	// Position is that of the last committed slice, or nil for a first start.
	Position json.RawMessage
	Ledger   Ledger
	// Bounded streams end once they have given all that was there when opened.
	Bounded bool
}

// Ledger calls visit for each committed Slice.Entries item.
type Ledger func(ctx context.Context, visit func(Entry)) error

// Entry records that one item, such as a file, has been read. Entries hold what
// would make a position grow without bound. A later entry replaces one with the
// same key or, if it has no Version, deletes it.
type Entry struct {
	Key     string
	Version string
}

// Stream reads each row of a source once. Only Committed may be called while
// another method is running.
type Stream interface {
	// Shape is the columns at the current position, or Unseen until some input
	// has shown them.
	Shape(ctx context.Context) (Shape, error)
	// Next returns the next slice as soon as there is any input. An unbounded
	// stream returns nil after a successful poll that found none, having waited a
	// fraction of a second; a bounded one returns io.EOF at its end. The engine
	// may call it before the previous slice is committed.
	Next(ctx context.Context) (*Slice, error)
	// Committed reports that a slice's position is durable.
	Committed(position json.RawMessage)
	Close() error
}

// Rereadable is a Stream that can tell, before a full refresh, whether a new
// stream would still find everything that this one has read.
type Rereadable interface {
	// LostHistory describes what is gone, or returns "".
	LostHistory(ctx context.Context) (string, error)
}

// Batch reads all of a source, any number of times.
type Batch interface {
	// Fingerprint is cheap and changes whenever the rows may have. It is "" if
	// the source cannot tell.
	Fingerprint(ctx context.Context) (string, error)
	// Read returns all rows, within the memory limit, or Unseen.
	Read(ctx context.Context) (*Slice, error)
	Close() error
}

// RereadableBatch is Rereadable for a Batch that was read under Env.Once.
type RereadableBatch interface {
	LostHistory(ctx context.Context, read Ledger) (string, error)
}

// Slice is some rows of a source, ready in DuckDB.
type Slice struct {
	Shape
	// Query is a DuckDB SELECT of Columns then Hidden, with exactly their types,
	// in source order. It may be run several times. It is "" when the slice only
	// moves the position, or has only rejected input.
	Query string
	Rows  int64
	// Rejected is "" or a SELECT of RejectedColumns: input that gave no row.
	Rejected string
	// Origin names the input for messages, such as the files or offset ranges.
	Origin string
	// Split, which may be nil, divides Query by origin, so that a failure can be
	// traced to one file.
	Split func() []Part

	Position json.RawMessage
	Entries  []Entry
	// Partial means that the slice stops short of the end that the source had
	// when the reader last looked. Watermarks wait for a slice that is not
	// partial, so that no partition or file makes another late. A reader must
	// reach each such end before it looks for the next.
	Partial bool
	Lag     Lag

	// Release, which may be nil, frees what the slice holds in DuckDB and on disk.
	Release func()
}

// Part is the rows of a slice that came from one origin.
type Part struct {
	Origin string
	Query  string
}

// RejectedColumns describes input that could not be read. Line is NULL where
// the origin has no lines.
var RejectedColumns = schema.Columns{
	{Name: "reason", Type: schema.Of(schema.String)},
	{Name: "origin", Type: schema.Of(schema.String)},
	{Name: "line", Type: schema.Of(schema.Long)},
	{Name: "record", Type: schema.Of(schema.String)},
}

// Lag is how much of a source is unread after a slice.
type Lag struct {
	Amount int64
	Unit   string // "files", "messages", "bytes"
}

// PollInterval is how long an unbounded stream waits before it reports that
// nothing has come.
const PollInterval = 500 * time.Millisecond

// Package postgres is read_postgres: a table of a PostgreSQL server, read whole,
// polled for new row versions (cursor.go), or followed through its log (log.go).
//
// Every way ends in the same spool: rows in COPY's text format in a scratch file,
// which DuckDB types on columns. A slice is always whole transactions, so what one
// snapshot shows is one slice, on disk, however large.
//
// Only the log method leaves anything on the server: a publication and a
// replication slot, which is never confirmed past the last committed position.
package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
)

const (
	optionConnection = "connection"
	optionTable      = "table"
	optionCursor     = "cursor"
	optionMethod     = "method"
	optionNumeric    = "numeric"
	optionRootCert   = "sslRootCert"

	methodCursor = "cursor"
	methodLog    = "log"

	numericExact  = "exact"
	numericRound  = "round"
	numericString = "string"
)

// Kind declares read_postgres.
var Kind = source.Kind{
	Name: "read_postgres",
	Options: []option.Spec{
		{Name: optionConnection, Required: true, Doc: "The server's URL, usually a secret: postgres://user:password@host:5432/database."},
		{Name: optionTable, Required: true, Doc: "The table, as PostgreSQL's SQL would name it."},
		{Name: optionCursor, Doc: "The column that orders a stream's rows, such as an update time or a sequence number."},
		{Name: optionMethod, Choices: []string{methodCursor, methodLog}, Doc: "How a stream finds changes: cursor (the default) or log."},
		{Name: optionNumeric, Choices: []string{numericExact, numericRound, numericString},
			Doc: "How to read a numeric with no precision: exact (the default) stops at a value with more than 18 places, round rounds it, and string gives text."},
		{Name: optionRootCert, Doc: "The PEM text of the authorities that may sign the server's certificate, in place of the system's."},
	},
	Check:     check,
	Addresses: addresses,
	Describe: func(context.Context, source.Env, option.Values) (source.Shape, error) {
		return source.Shape{}, source.Unseen("its columns are known only to the PostgreSQL server")
	},
	OpenStream: openStream,
	OpenBatch:  openBatch,
}

func check(options option.Checked, streaming bool) error {
	if err := options.RefuseSecrets(optionCursor, optionMethod, optionNumeric); err != nil {
		return err
	}
	cursor, method := options.Values[optionCursor], options.Values[optionMethod]
	switch {
	case !streaming && (cursor != "" || method != ""):
		return fault.Userf("cursor and method are for streams: write STREAM read_postgres(...), or leave them out to read the whole table")
	case method == methodLog && cursor != "":
		return fault.Userf("method => 'log' takes no cursor: order its changes by the column %s", sequenceColumn)
	case streaming && method != methodLog && cursor == "":
		return fault.Userf("STREAM read_postgres needs cursor => 'column' or method => 'log'")
	}
	if url, given := options.Values[optionConnection]; given {
		_, err := parseURL(url)
		return err
	}
	return nil
}

func openStream(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
	var stored struct {
		Method string `json:"method"`
	}
	if err := decodePosition(from.Position, &stored); err != nil {
		return nil, err
	}
	byLog := options[optionMethod] == methodLog
	if from.Position != nil && byLog != (stored.Method == methodLog) {
		return nil, fault.Userf("%s was read by %s until now; another method needs a full refresh", options[optionTable], stored.Method)
	}
	if byLog {
		return openLog(ctx, env, options, from)
	}
	return openCursor(ctx, env, options, from)
}

// decodePosition leaves position as it is at a first start.
func decodePosition[P any](stored json.RawMessage, position *P) error {
	if stored == nil {
		return nil
	}
	if err := json.Unmarshal(stored, position); err != nil {
		return fmt.Errorf("decode the position of read_postgres: %w", err)
	}
	return nil
}

// restUntil says when to scan a table again, so that the scans of a large one take
// about a tenth of the time.
func restUntil(scanStarted time.Time) time.Time {
	took := time.Since(scanStarted)
	if took < source.PollInterval/10 {
		return scanStarted
	}
	return scanStarted.Add(10 * took)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lostf reports that changes can no longer be found.
func lostf(format string, args ...any) error {
	return fault.As(fault.DataLost, fmt.Errorf(format+"; a full refresh reads the table afresh", args...))
}

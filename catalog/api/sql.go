package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"sluice/catalog/query"
	"sluice/internal/guard"
)

const (
	sendBufferBytes = 64 << 10
	// stallTimeout is how long a client may take over one buffer of rows.
	stallTimeout = 5 * time.Minute
)

// Statement is one SQL statement.
type Statement struct {
	SQL string `json:"sql"`
	// Parameters are for $1, $2 and so on: strings, numbers, booleans or null.
	Parameters []any `json:"parameters,omitempty"`
	// Catalog and Schema complete names that leave them out.
	Catalog string `json:"catalog,omitempty"`
	Schema  string `json:"schema,omitempty"`
	// ReadOnly refuses a statement that would change something.
	ReadOnly bool `json:"read_only,omitempty"`
}

// Answer is a statement's result. Its fields come in this order, as they are known.
type Answer struct {
	Command string         `json:"command"`
	Columns []query.Column `json:"columns"`
	Rows    [][]any        `json:"rows"`
	// Error says that the query failed after its first row, so Rows is incomplete.
	Error *Error `json:"error,omitempty"`
}

// Preview is the start of a statement's result.
type Preview struct {
	Command string `json:"command"`
	query.Excerpt
}

func (s *Server) sqlRoutes() []route {
	return []route{
		streaming[Statement, Answer]("POST /sql", "Run one statement, and stream its rows", s.runStatement),
		endpoint("POST /sql/preview", "Run one statement, and give its first 1,000 rows", func(ctx context.Context, c call, in Statement) (Preview, error) {
			return s.preview(ctx, in.session(c), in.SQL, in.Parameters...)
		}),
		streaming[Statement, string]("POST /sql/csv", "Run one statement, and stream its rows as CSV that is safe in a spreadsheet", s.downloadCSV),
	}
}

func (in Statement) session(c call) query.Session {
	return query.Session{Principal: c.caller, Path: guard.Path{Catalog: in.Catalog, Schema: in.Schema}, ReadOnly: in.ReadOnly}
}

func (s *Server) preview(ctx context.Context, session query.Session, sql string, parameters ...any) (Preview, error) {
	result, err := s.Queries.Run(ctx, session, sql, parameters...)
	if err != nil {
		return Preview{}, err
	}
	excerpt, err := result.Excerpt()
	return Preview{result.Command, excerpt}, err
}

func (s *Server) runStatement(w http.ResponseWriter, c call, in Statement) error {
	result, err := s.Queries.Run(c.Context(), in.session(c), in.SQL, in.Parameters...)
	if err != nil {
		return err
	}
	defer result.Close()
	w.Header().Set("Content-Type", "application/json")
	// A failed write means that the client has gone, which also cancels the query.
	body := bufio.NewWriterSize(impatientWriter{w}, sendBufferBytes)
	defer body.Flush()
	fmt.Fprintf(body, `{"command":%s,"columns":%s,"rows":[`, marshal(result.Command), marshal(append([]query.Column{}, result.Columns...)))
	for separator := "\n"; result.Next(); separator = ",\n" {
		_, _ = body.WriteString(separator)
		if _, err := body.Write(result.Row()); err != nil {
			break
		}
	}
	fmt.Fprint(body, "\n]")
	if err := result.Err(); err != nil {
		failure, _ := describe(c.Request, err)
		fmt.Fprintf(body, `,"error":%s`, marshal(failure))
	}
	fmt.Fprint(body, "}\n")
	return nil
}

func marshal(plain any) []byte {
	text, _ := json.Marshal(plain) // plain data always marshals
	return text
}

// impatientWriter gives up on a client that has stopped reading.
type impatientWriter struct{ http.ResponseWriter }

func (w impatientWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"sluice/catalog/query"
	"sluice/internal/guard"
)

// Preview is the start of a statement's result.
type Preview struct {
	Command string `json:"command"`
	query.Excerpt
}

func (s *Server) previewRoutes() []route {
	return []route{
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
	defer result.Close()
	excerpt, err := result.Excerpt()
	return Preview{result.Command, excerpt}, err
}

func (s *Server) downloadCSV(w http.ResponseWriter, c call, in Statement) error {
	result, err := s.Queries.Run(c.Context(), in.session(c), in.SQL, in.Parameters...)
	if err != nil {
		return err
	}
	defer result.Close()
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	body := bufio.NewWriterSize(impatientWriter{w}, sendBufferBytes)
	_, _ = body.WriteString("\uFEFF") // without it, Excel does not read UTF-8
	values := make([]any, len(result.Columns))
	for i, column := range result.Columns {
		values[i] = column.Name
	}
	for _, err = body.WriteString(csvLine(values)); err == nil && result.Next(); {
		if values, err = query.Values(result.Row()); err == nil {
			_, err = body.WriteString(csvLine(values))
		}
	}
	if err != nil || result.Err() != nil || body.Flush() != nil {
		panic(http.ErrAbortHandler) // CSV has no way to say that it is incomplete
	}
	return nil
}

// formulaStart also looks after each character at which a spreadsheet set up for
// another separator would start a cell, whatever the quotes say.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])((?:[\p{Z}\p{Cf}"]|[^\P{Cc}\t\r\n])*[-=+@＝＋－＠])`)

func csvLine(values []any) string {
	text := func(s string) string {
		return `"` + strings.ReplaceAll(formulaStart.ReplaceAllString(s, "$1'$2"), `"`, `""`) + `"`
	}
	cells := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case string:
			cells[i] = text(value)
		case json.RawMessage:
			cells[i] = text(string(value))
		case json.Number, bool:
			cells[i] = fmt.Sprint(value)
		}
	}
	return strings.Join(cells, ",") + "\r\n"
}

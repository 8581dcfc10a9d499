package api

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"sluice/catalog/query"
)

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
	cells := make([]string, len(values))
	for i, value := range values {
		switch value.(type) {
		case string, json.RawMessage:
			cells[i] = `"` + strings.ReplaceAll(formulaStart.ReplaceAllString(cellText(value), "$1'$2"), `"`, `""`) + `"`
		case json.Number, bool:
			cells[i] = cellText(value)
		}
	}
	return strings.Join(cells, ",") + "\r\n"
}

// cellText spells one of query.Values that is not nil.
func cellText(value any) string {
	if nested, ok := value.(json.RawMessage); ok {
		return string(nested)
	}
	return fmt.Sprint(value)
}

package deltalog

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"sluice/internal/schema"
)

const (
	// indexedColumns is how many leading columns get statistics, as in Spark.
	indexedColumns = 32
	// longestString keeps whole documents out of the log.
	longestString = 64
	// exactDigits is how many decimal digits survive a reader's float64.
	exactDigits = 15
)

// ColumnSummary is what DuckDB's COPY reports about one column of a file.
type ColumnSummary struct {
	NullCount  json.Number `json:"null_count"`
	Min        string      `json:"min"`
	Max        string      `json:"max"`
	MinIsExact bool        `json:"min_is_exact,string"`
	MaxIsExact bool        `json:"max_is_exact,string"`
	HasNaN     bool        `json:"has_nan,string"`
}

type stats struct {
	NumRecords int64                      `json:"numRecords"`
	MinValues  map[string]json.RawMessage `json:"minValues"`
	MaxValues  map[string]json.RawMessage `json:"maxValues"`
	NullCount  map[string]json.Number     `json:"nullCount"`
}

// Stats spells a file's statistics from summaries keyed by quoted column name.
// A wrong bound hides rows, so any that a reader could misread is left out.
func Stats(columns schema.Columns, rows int64, summaries map[string]ColumnSummary) string {
	s := stats{rows, map[string]json.RawMessage{}, map[string]json.RawMessage{}, map[string]json.Number{}}
	visible := columns.Visible()
	for _, column := range visible[:min(len(visible), indexedColumns)] {
		summary, kind := summaries[column.Quoted()], column.Type.Kind
		if summary.NullCount == "" || kind == schema.Struct || kind == schema.Array || kind == schema.Map {
			continue
		}
		s.NullCount[column.Name] = summary.NullCount
		if !summary.MinIsExact || !summary.MaxIsExact || summary.HasNaN {
			continue
		}
		low, high := bound(kind, summary.Min, 0), bound(kind, summary.Max, time.Millisecond-time.Microsecond)
		if low != nil && high != nil {
			s.MinValues[column.Name], s.MaxValues[column.Name] = low, high
		}
	}
	return string(encode(s))
}

// bound turns DuckDB's text for a value into Delta's JSON, or nil. Timestamps
// are cut to milliseconds after adding roundUp.
func bound(kind schema.Kind, text string, roundUp time.Duration) json.RawMessage {
	switch kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return number(text)
	case schema.Decimal:
		if len(strings.NewReplacer("-", "", ".", "").Replace(text)) <= exactDigits {
			return number(text)
		}
	case schema.Float:
		return float(text, 32)
	case schema.Double:
		return float(text, 64)
	case schema.String:
		if len(text) <= longestString && !strings.ContainsFunc(text, unicode.IsControl) {
			return encode(text)
		}
	case schema.Date:
		return moment(text, time.DateOnly, time.DateOnly, 0)
	case schema.Timestamp:
		return moment(text, "2006-01-02 15:04:05-07", "2006-01-02T15:04:05.000Z", roundUp)
	}
	return nil
}

func number(text string) json.RawMessage {
	if !json.Valid([]byte(text)) {
		return nil
	}
	return json.RawMessage(text)
}

// float spells a FLOAT's exact value, since a reader may compare it as a DOUBLE.
func float(text string, bits int) json.RawMessage {
	value, err := strconv.ParseFloat(text, bits)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return nil
	}
	return encode(value)
}

func moment(text, from, to string, roundUp time.Duration) json.RawMessage {
	at, err := time.Parse(from, text)
	at = at.Add(roundUp).UTC()
	if err != nil || at.Year() < 1 || at.Year() > 9999 {
		return nil
	}
	return encode(at.Format(to))
}

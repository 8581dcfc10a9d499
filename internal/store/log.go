package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Log is the audit table or a pipeline's events, with the columns that users know.
type Log struct{ rows string }

// AuditLog is the audit table.
func AuditLog() Log {
	return Log{`SELECT id, at AS event_time, principal, origin, action, object_type, object, allowed, reason, detail FROM audit`}
}

// EventLog is one pipeline's events.
func EventLog(pipelineID int64) Log {
	return Log{fmt.Sprintf(`SELECT id, run_id, at AS "timestamp", level, type AS event_type, flow AS flow_name, message, details
		FROM events WHERE pipeline_id = %d`, pipelineID)}
}

// LogFilter chooses some of a log's rows.
type LogFilter struct {
	Conditions []LogCondition
	// Limit, unless it is zero, keeps only the rows that come first by Order.
	Limit int64
	Order []LogOrder
}

// LogCondition holds if a column compares so to any of the values.
type LogCondition struct {
	Column   string
	Operator Comparison
	Values   []any
}

// Comparison is an operator of SQL.
type Comparison string

// The comparisons.
const (
	Equal   Comparison = "="
	Unequal Comparison = "<>"
	Below   Comparison = "<"
	AtMost  Comparison = "<="
	Above   Comparison = ">"
	AtLeast Comparison = ">="
)

// LogOrder is one key of an order.
type LogOrder struct {
	Column     string
	Descending bool
}

func (l Log) where(conditions []LogCondition) (sql string, arguments []any) {
	sql = "FROM (" + l.rows + ") l WHERE true"
	for _, c := range conditions {
		alternatives := make([]string, len(c.Values))
		for i, value := range c.Values {
			arguments = append(arguments, value)
			alternatives[i] = fmt.Sprintf("%s %s $%d", pgx.Identifier{c.Column}.Sanitize(), c.Operator, len(arguments))
		}
		sql += " AND (" + strings.Join(alternatives, " OR ") + ")"
	}
	return sql, arguments
}

// LogExceeds reports whether a filter leaves more than so many rows.
func (q Queries) LogExceeds(ctx context.Context, log Log, filter LogFilter, rows int64) (exceeds bool, err error) {
	if 0 < filter.Limit && filter.Limit <= rows {
		return false, nil
	}
	from, arguments := log.where(filter.Conditions)
	err = q.db.QueryRow(ctx, fmt.Sprintf("SELECT count(*) > 0 FROM (SELECT %s OFFSET %d LIMIT 1) beyond", from, rows), arguments...).Scan(&exceeds)
	return exceeds, err
}

// ReadLog yields each row that a filter leaves as a JSON object, which is valid
// until the next. It holds one row at a time.
func (q Queries) ReadLog(ctx context.Context, log Log, filter LogFilter) iter.Seq2[json.RawMessage, error] {
	from, arguments := log.where(filter.Conditions)
	from += " ORDER BY "
	for _, key := range filter.Order {
		if from += (pgx.Identifier{key.Column}).Sanitize(); key.Descending {
			from += " DESC"
		}
		from += ", "
	}
	if from += "id"; filter.Limit > 0 {
		from += fmt.Sprintf(" LIMIT %d", filter.Limit)
	}
	return func(yield func(json.RawMessage, error) bool) {
		rows, _ := q.db.Query(ctx, "SELECT row_to_json(chosen)::text FROM (SELECT * "+from+") chosen", arguments...)
		defer rows.Close()
		for rows.Next() {
			if !yield(rows.RawValues()[0], nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}

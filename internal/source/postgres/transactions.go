package postgres

import (
	"context"
	"fmt"
	"strings"

	"sluice/internal/duck"
)

// transactions is a set of 64-bit transaction numbers, as the text of an
// int8multirange such as {[750,751),[760,)}.
//
// A stored snapshot would not do: it lists no subtransactions, and a row written
// after a SAVEPOINT carries the number of one.
type transactions string

const (
	allTransactions transactions = "{[0,)}"

	oldestTransaction = "pg_snapshot_xmin(pg_current_snapshot())::text::int8"
	nextTransaction   = "pg_snapshot_xmax(pg_current_snapshot())::text::int8"

	// withStatus selects the members of $1 that lie between two bounds and have the
	// status $2.
	withStatus = `FROM unnest($1::text::int8multirange * int8multirange(int8range(%s, ` + nextTransaction + `))) AS span,
		generate_series(lower(span), upper(span) - 1) AS id WHERE pg_xact_status(id::text::xid8) = $2`
)

// stillOpen returns those of the transactions that have not ended, or not begun.
// Any later snapshot shows the rows of all the others.
func (r *reader) stillOpen(ctx context.Context, of transactions) (open transactions, next int64, err error) {
	err = r.conn.QueryRow(ctx, `SELECT (coalesce(range_agg(int8range(id, id + 1)), '{}')
		+ $1::text::int8multirange * int8multirange(int8range(`+nextTransaction+`, NULL)))::text, `+nextTransaction+" "+
		fmt.Sprintf(withStatus, oldestTransaction), of, "in progress").Scan(&open, &next)
	return open, next, err
}

// committedSince returns those of the open transactions that have committed after
// all, around the time of the current snapshot, which may or may not show them.
func (r *reader) committedSince(ctx context.Context, open transactions) (racing []int64, next int64, err error) {
	err = r.conn.QueryRow(ctx, "SELECT array_agg(id), "+nextTransaction+" "+fmt.Sprintf(withStatus, "0"), open, "committed").Scan(&racing, &next)
	return racing, next, err
}

// withoutWriters takes out of open the racing transactions that the snapshot did
// show, going by the xmin in each row's tag. It shows all of one's rows or none.
func (s *spool) withoutWriters(ctx context.Context, open transactions, racing []int64) (transactions, error) {
	if len(racing) == 0 {
		return open, nil
	}
	var shown string
	err := s.env.DB.QueryRowContext(ctx, fmt.Sprintf(`SELECT '{' || coalesce(string_agg(id, ','), '') || '}'
		FROM unnest(CAST([%s] AS BIGINT[])) AS racing(id) WHERE id & 4294967295 IN (SELECT %s FROM %s)`,
		joinNumbers(racing), tagColumn, s.typed())).Scan(&shown)
	if err != nil {
		return "", err
	}
	err = s.conn.QueryRow(ctx, `SELECT ($1::text::int8multirange - coalesce(range_agg(int8range(id, id + 1)), '{}'))::text
		FROM unnest($2::text::int8[]) AS id`, open, shown).Scan(&open)
	return open, err
}

// wroteRow is the condition that a row's xmin is in the set. An xmin has only 32
// bits, so it stands for the last such number before next.
func (t transactions) wroteRow(next int64) string {
	return fmt.Sprintf("%s::int8multirange @> (%[2]d::int8 - ((%[2]d - xmin::text::int8) & 4294967295))", duck.String(string(t)), next-1)
}

func idArray(ids []uint32) string { return "'{" + joinNumbers(ids) + "}'::oid[]" }

func joinNumbers[N uint32 | int64](numbers []N) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

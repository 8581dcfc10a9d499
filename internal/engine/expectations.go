package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/lakeflow"
	"sluice/internal/planner"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// violation is a row that failed an expectation ON VIOLATION FAIL UPDATE.
type violation struct {
	check string
	rows  int64
	first string
}

const maxQuotedRow = 500

func (v *violation) Error() string {
	return fmt.Sprintf("expectation %s is violated by %d of the rows, such as %.*s", v.check, v.rows, maxQuotedRow, v.first)
}

func passed(i int) string { return fmt.Sprintf("%spassed_%d", schema.InternalPrefix, i) }

// check applies a stage's checks to its query, and returns one for the rows that
// go on.
func (x *execution) check(ctx context.Context, stage *planner.Stage, query string) (string, error) {
	if len(stage.Checks) == 0 {
		return query, nil
	}
	judged, err := x.judge(ctx, stage.Checks, query)
	if err != nil {
		return "", err
	}
	rows, failed, err := x.countFailures(ctx, stage.Checks, judged)
	if err != nil {
		return "", err
	}
	record := "to_json(struct_pack(" + stage.Columns.Visible().Join(func(c schema.Column) string { return c.Quoted() + " := " + c.Quoted() }) + "))::VARCHAR"
	keep, reasons := []string{"true"}, []string{"', '"}
	for i, check := range stage.Checks {
		reason := check.Name
		if !check.Implicit {
			reason = "expectation " + check.Name
			x.counters.Expectations = append(x.counters.Expectations, store.ExpectationCount{
				Name: check.Name, Dataset: check.Dataset, Action: string(check.Action), Passed: rows - failed[i], Failed: failed[i],
			})
		}
		switch {
		case failed[i] == 0:
		case check.Action == lakeflow.Drop:
			keep = append(keep, passed(i))
			reasons = append(reasons, "CASE WHEN NOT "+passed(i)+" THEN "+duck.String(reason)+" END")
		case check.Action == lakeflow.Fail:
			v := &violation{check: check.Name, rows: failed[i]}
			err := x.lane.conn.QueryRowContext(ctx, "SELECT "+record+" FROM "+judged+" WHERE NOT "+passed(i)+" LIMIT 1").Scan(&v.first)
			if err != nil {
				return "", duck.Classify(err)
			}
			return "", fault.As(fault.User, v)
		}
	}
	kept := strings.Join(keep, " AND ")
	if len(keep) > 1 {
		err = x.quarantine(ctx, fmt.Sprintf("SELECT concat_ws(%s) AS reason, %s AS origin, NULL AS line, %s AS record FROM %s WHERE NOT (%s)",
			strings.Join(reasons, ", "), duck.String(strings.ToValidUTF8(x.origin, "?")), record, judged, kept))
	}
	query = "SELECT " + stage.Columns.Join(schema.Column.Quoted) + " FROM " + judged + " WHERE " + kept
	if isStaged(stage.Checks) {
		x.staged = query
	}
	return query, err
}

// judge returns a relation of the query's rows with each check's verdict.
func (x *execution) judge(ctx context.Context, checks []planner.Check, query string) (string, error) {
	verdicts := make([]string, len(checks))
	for i, check := range checks {
		verdicts[i] = check.Passes + " AS " + passed(i)
	}
	judged := "SELECT *, " + strings.Join(verdicts, ", ") + " FROM (" + query + ")"
	if !isStaged(checks) {
		return "(" + judged + ")", nil
	}
	staged, _, err := x.lane.step.Stage(ctx, judged)
	return staged, err
}

// isStaged is false for our own checks, which read so few columns that running the
// query twice is cheaper.
func isStaged(checks []planner.Check) bool {
	return slices.ContainsFunc(checks, func(c planner.Check) bool { return !c.Implicit })
}

func (x *execution) countFailures(ctx context.Context, checks []planner.Check, judged string) (rows int64, failed []int64, err error) {
	failed = make([]int64, len(checks))
	counts, into := "count(*)", []any{&rows}
	for i := range checks {
		counts, into = counts+", count(*) FILTER (NOT "+passed(i)+")", append(into, &failed[i])
	}
	err = x.lane.conn.QueryRowContext(ctx, "SELECT "+counts+" FROM "+judged).Scan(into...)
	return rows, failed, duck.Classify(err)
}

// quarantine keeps the rows of a query, if there is one, of source.RejectedColumns.
func (x *execution) quarantine(ctx context.Context, rejected string) error {
	if rejected == "" {
		return nil
	}
	if x.target == nil {
		return x.logRejected(ctx, rejected)
	}
	table, err := x.target.draft.Hidden(ctx, store.QuarantineRole)
	if err != nil {
		return err
	}
	query := fmt.Sprintf("SELECT %s AS quarantined_at, %s AS flow, * FROM (%s)", planner.Clock, duck.String(x.Name), rejected)
	rows, err := table.Append(ctx, query, guard.QuarantineColumns)
	x.counters.Quarantined += rows
	return err
}

package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// ChangeColumns follow a table's visible columns in its change feed. The first
// two lead the columns of the hidden table with store.ChangesRole.
var ChangeColumns = schema.Columns{
	{Name: "_change_type", Type: schema.Of(schema.String)},
	{Name: "_commit_version", Type: schema.Of(schema.Long)},
	{Name: "_commit_timestamp", Type: schema.Of(schema.Timestamp)},
}

// InsertedColumn spares a merge writing many new rows a second time, as change rows.
// It holds the version that inserted the row, or NULL if the change rows say so.
var InsertedColumn = schema.Column{Name: schema.InternalPrefix + "inserted", Type: schema.Of(schema.Long)}

// Changes returns a query for how the versions in (after, through] changed a
// table, in version order. An append's rows are read from the table's own files;
// a merge's from its change rows and by InsertedColumn. Call it in a Snapshot.
func (l *Lake) Changes(ctx context.Context, q store.Queries, table store.Table, after, through int64) (Scan, error) {
	columns := table.Columns.Visible()
	for _, added := range ChangeColumns {
		if columns.Index(added.Name) >= 0 {
			return Scan{}, fault.Userf("the table has a column %s, which its change feed needs for itself: rename the column", added.Name)
		}
	}
	if through > table.Version {
		return Scan{}, fault.Userf("the table has no version %d: its newest is %d", through, table.Version)
	}
	versions, err := q.ChangeVersions(ctx, table, after, through)
	if err != nil {
		return Scan{}, err
	}
	if len(versions) == 0 {
		return l.Scan(ctx, slices.Concat(columns, ChangeColumns), nil, ScanOptions{})
	}
	marker, operation := table.Columns.Index(InsertedColumn.Name), "'APPEND'"
	if marker >= 0 {
		operation = "CASE WHEN " + InsertedColumn.Quoted() + " = " + VersionColumn + " THEN 'MERGE' ELSE 'APPEND' END"
	}
	appendedFiles, err := q.AppendedFiles(ctx, table.ID, after, through, marker)
	if err != nil {
		return Scan{}, err
	}
	changeFiles, err := q.ChangeFiles(ctx, table.ID, after, through)
	if err != nil {
		return Scan{}, err
	}
	appended, err := l.Scan(ctx, table.Columns, appendedFiles, ScanOptions{After: after, Through: through, WithVersion: true})
	if err != nil {
		return Scan{}, err
	}
	merged, err := l.Scan(ctx, slices.Concat(ChangeColumns[:2], columns), changeFiles, ScanOptions{})
	if err != nil {
		appended.Release()
		return Scan{}, err
	}
	return Scan{
		SQL:     fmt.Sprintf(changesQuery, columns.Join(schema.Column.Quoted), appended.SQL, merged.SQL, versionsQuery(versions, after, through), operation),
		Paths:   slices.Concat(appended.Paths, merged.Paths),
		Release: func() { appended.Release(); merged.Release() },
	}, nil
}

// changesQuery numbers the rows because a sort is not stable.
const changesQuery = `SELECT %[1]s, _change_type, _commit_version, __sluice_at AS _commit_timestamp
FROM (
	SELECT %[1]s, 'insert' AS _change_type, __sluice_version AS _commit_version,
		%[5]s AS __sluice_source, 2 AS __sluice_part, row_number() OVER () AS __sluice_row FROM (%[2]s)
	UNION ALL SELECT %[1]s, _change_type, _commit_version, 'MERGE', 1, row_number() OVER () FROM (%[3]s)
) JOIN (%[4]s) ON _commit_version = __sluice_commit AND __sluice_source = __sluice_operation
ORDER BY _commit_version, __sluice_part, __sluice_row`

// versionsQuery has a row for every version, including those thinned out of history.
func versionsQuery(versions []store.TableVersion, after, through int64) string {
	lines := make([]string, len(versions))
	for i, v := range versions {
		lines[i] = fmt.Sprintf("%d %d %s %d", after+1, min(v.Version, through), v.Operation, v.CommittedAt.UnixMicro())
		after = v.Version
	}
	// One string parses far faster than as many rows of VALUES.
	return `SELECT unnest(generate_series(f[1]::BIGINT, f[2]::BIGINT)) AS __sluice_commit, f[3] AS __sluice_operation,
		make_timestamptz(f[4]::BIGINT) AS __sluice_at
	FROM (SELECT string_split(unnest(string_split('` + strings.Join(lines, ",") + `', ',')), ' ') AS f)`
}

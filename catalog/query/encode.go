package query

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// columnsOf binds a query, with NULL for each parameter, and runs nothing.
func columnsOf(ctx context.Context, conn *sql.Conn, query string, parameters int) ([]Column, error) {
	rows, err := conn.QueryContext(ctx, "DESCRIBE ("+query+")", make([]any, parameters)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []Column
	for rows.Next() {
		var column Column
		var unused any
		if err := rows.Scan(&column.Name, &column.Type, &unused, &unused, &unused, &unused); err != nil {
			return nil, err
		}
		if column.Type == `"NULL"` {
			column.Type = "VARCHAR"
		}
		columns = append(columns, column)
	}
	return columns, rows.Err()
}

var parameterTypeNames = map[duckdb.Type]string{
	duckdb.TYPE_BOOLEAN: "BOOLEAN", duckdb.TYPE_TINYINT: "TINYINT", duckdb.TYPE_SMALLINT: "SMALLINT",
	duckdb.TYPE_INTEGER: "INTEGER", duckdb.TYPE_BIGINT: "BIGINT", duckdb.TYPE_HUGEINT: "HUGEINT",
	duckdb.TYPE_FLOAT: "FLOAT", duckdb.TYPE_DOUBLE: "DOUBLE", duckdb.TYPE_DECIMAL: "DECIMAL", duckdb.TYPE_BLOB: "BLOB",
	duckdb.TYPE_DATE: "DATE", duckdb.TYPE_TIME: "TIME", duckdb.TYPE_INTERVAL: "INTERVAL", duckdb.TYPE_UUID: "UUID",
	duckdb.TYPE_TIMESTAMP: "TIMESTAMP", duckdb.TYPE_TIMESTAMP_TZ: "TIMESTAMP WITH TIME ZONE",
}

func parameterTypes(ctx context.Context, conn *sql.Conn, query string) (types []string, err error) {
	err = conn.Raw(func(raw any) error {
		prepared, err := raw.(*duckdb.Conn).PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		defer prepared.Close()
		for i := range prepared.NumInput() {
			kind, _ := prepared.(*duckdb.Stmt).ParamType(i + 1) // an unknown type is VARCHAR
			types = append(types, cmp.Or(parameterTypeNames[kind], "VARCHAR"))
		}
		return nil
	})
	return types, err
}

// copyRows makes DuckDB itself write each row as a line of JSON. The driver
// would hold a whole result in memory, where the pipe holds DuckDB back. With the
// path as a parameter, DuckDB binds the query once, and not also to prepare it.
func copyRows(query string, columns []Column) string {
	names, cells := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		names[i] = "c" + strconv.Itoa(i)
		cells[i] = "coalesce(" + strings.ReplaceAll(encoding(column.Type), "@", names[i]) + ", 'null')"
	}
	return fmt.Sprintf(`COPY (SELECT concat('[', %s, ']') FROM (%s) AS result(%s)) TO $1
		(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', USE_TMP_FILE false)`,
		strings.Join(cells, ", ',', "), query, strings.Join(names, ", "))
}

var (
	exactType  = regexp.MustCompile(`^(BOOLEAN|BIGNUM|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT))$`)
	nestedType = regexp.MustCompile(`^(STRUCT|TUPLE|MAP)\(|]$`)
	// unsureType may hold what to_json spells as NaN, as .5 or over several lines.
	unsureType = regexp.MustCompile(`FLOAT|DOUBLE|DECIMAL|JSON|VARIANT`)
)

// encoding is an expression for the JSON text of the value @.
func encoding(duckType string) string {
	const (
		bare   = `@::VARCHAR`
		quoted = `to_json(@::VARCHAR)::VARCHAR`
		nested = `to_json(@)::VARCHAR`
	)
	switch {
	case exactType.MatchString(duckType):
		return bare
	case duckType == "FLOAT" || duckType == "DOUBLE":
		return `CASE WHEN isfinite(@) THEN ` + bare + ` ELSE ` + quoted + ` END`
	case nestedType.MatchString(duckType) && unsureType.MatchString(duckType):
		return `CASE WHEN regexp_matches(regexp_replace(` + nested + `, '"([^"\\]|\\.)*"', '', 'g'), '(?i)nan|inf|\n|\r|\D\.|,\s*[]}]')
			THEN to_json(` + nested + `)::VARCHAR ELSE ` + nested + ` END`
	case nestedType.MatchString(duckType):
		return nested
	case strings.HasPrefix(duckType, "DECIMAL"):
		// With no digits before the point, DuckDB leaves out the zero.
		return `CASE WHEN ` + bare + ` LIKE '.%' OR ` + bare + ` LIKE '-.%' THEN replace(` + bare + `, '.', '0.') ELSE ` + bare + ` END`
	default:
		return quoted
	}
}

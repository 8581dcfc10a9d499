package files

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"sluice/internal/duck"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// parquetScans makes one scan for each schema.
func (l *load) parquetScans(ctx context.Context) ([]*scan, error) {
	inputs := map[*stagedFile][]input{}
	for _, file := range l.scannable() {
		var err error
		inputs[file], err = l.parquetInputs(ctx, file)
		if err := file.rejectIfUnreadable(blameFile(file, err)); err != nil {
			return nil, err
		}
	}
	var scans []*scan
	for _, files := range groupBy(l.scannable(), func(f *stagedFile) (key string) {
		for _, in := range inputs[f] {
			key += fmt.Sprintf("%q", in.typed)
		}
		return key
	}) {
		// The columns are renamed, since they could be called file or line.
		columns := ""
		for i, in := range inputs[files[0]] {
			columns += fmt.Sprintf(", %s AS c%d", in.typed, i)
			cell := fmt.Sprintf("c%d", i)
			in.typed, in.json, in.text = cell, "to_json("+cell+")", "json_extract_string(to_json("+cell+"), '$')"
			inputs[files[0]][i] = in
		}
		from := fmt.Sprintf("(SELECT %s AS file, CAST(NULL AS BIGINT) AS line%s FROM %s)", fileIndex(files), columns, readParquet(files))
		scans = append(scans, &scan{files: files, inputs: inputs[files[0]], from: from})
	}
	return scans, nil
}

func readParquet(files []*stagedFile) string {
	return "read_parquet(" + paths(files) + ", hive_partitioning = false)"
}

func (l *load) parquetInputs(ctx context.Context, file *stagedFile) ([]input, error) {
	one := []*stagedFile{file}
	columns, err := duck.Describe(ctx, l.env.DB, "SELECT * FROM "+readParquet(one))
	if err != nil {
		return nil, err
	}
	if len(columns) > typing.MaxFields {
		return nil, unreadablef("it has %d columns, and the limit is %d", len(columns), typing.MaxFields)
	}
	inputs := make([]input, len(columns))
	for i, column := range columns {
		inputs[i] = input{name: column.Name, seen: column.Type, typed: "CAST(" + column.Quoted() + " AS " + column.Type.DuckDB() + ")"}
	}
	if !slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Type.Kind == schema.TimestampNTZ }) {
		return inputs, nil
	}
	// Spark writes instants as INT96, which DuckDB takes for times with no zone.
	return inputs, eachRow(ctx, l.env.DB, "SELECT name FROM parquet_schema("+paths(one)+") WHERE type = 'INT96'", func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		if i := columns.Index(name); i >= 0 && columns[i].Type.Kind == schema.TimestampNTZ {
			inputs[i].seen, inputs[i].typed = schema.Of(schema.Timestamp), "timezone('UTC', "+columns[i].Quoted()+")"
		}
		return err
	})
}

// checkParquet reads every page of the files.
func (l *load) checkParquet(ctx context.Context, files []*stagedFile) error {
	return l.exec(ctx, "SELECT max(hash(COLUMNS(*))) FROM "+readParquet(files))
}

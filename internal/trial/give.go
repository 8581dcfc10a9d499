package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/store"
)

// give hands over a step's input. Tables exist from the first step on, even if empty.
func (t *trial) give(ctx context.Context, step int, batches []project.TestInput) error {
	tables := map[*input]string{}
	for _, in := range t.inputs {
		if step == 0 && in.call == nil && len(in.given) > 0 {
			tables[in] = in.columns.EmptyQuery()
		}
	}
	var findings fault.Findings
	for _, given := range batches {
		in, err := t.findInput(given.Name)
		switch {
		case err != nil:
		case in.folder != "":
			err = t.land(ctx, in, step, given)
		case in.replay != nil:
			err = in.replay.add(ctx, t.db, given.Rows)
		default:
			tables[in], err = checkedQuery(ctx, t.db, in.columns, given.Rows)
		}
		findings.Add(given.Position, err)
	}
	if len(findings) > 0 || len(tables) == 0 {
		return findings.Err()
	}
	return t.fill(ctx, tables)
}

// fill commits the rows of a query to each table, as a flow would.
func (t *trial) fill(ctx context.Context, tables map[*input]string) error {
	lease, err := t.Store.AcquireLease(ctx, t.pipeline, "test")
	if err != nil {
		return err
	}
	defer lease.Release()
	step := draft.NewStep(t.db, t.Store, t.Lake)
	for in, query := range tables {
		stored, err := t.table(ctx, in.name)
		if err != nil {
			return err
		}
		table := step.Open(stored)
		write := table.Replace
		if in.grows {
			write = table.Append
		}
		if _, err := write(ctx, query, in.columns); err != nil {
			return err
		}
		table.Loaded = true
	}
	return t.Store.Commit(ctx, lease, store.Commit{Deployment: t.pipeline.Version, Tables: step.Changes()})
}

func (t *trial) table(ctx context.Context, name string) (store.Table, error) {
	dataset, err := t.Store.Dataset(ctx, name)
	if err != nil {
		return store.Table{}, err
	}
	return t.Store.Table(ctx, dataset.TableID)
}

// land writes a batch's files, each a second younger than the one before, and all so
// old that no writer can still be at them.
func (t *trial) land(ctx context.Context, in *input, step int, given project.TestInput) error {
	files := slices.Clone(given.Files)
	for _, name := range given.Copies {
		content, err := os.ReadFile(filepath.Join(t.plan.Bundle.Dir, project.TestFolder, name))
		if err != nil {
			return err
		}
		files = append(files, project.File{Path: filepath.Base(name), Text: string(content)})
	}
	if len(given.Rows) > 0 {
		ending, content, err := t.encode(ctx, in, given.Rows)
		if err != nil {
			return err
		}
		files = append(files, project.File{Path: fmt.Sprintf("step-%03d.%s", step+1, ending), Text: string(content)})
	}
	for _, file := range files {
		path := filepath.Join(in.folder, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.Text), 0o600); err != nil {
			return err
		}
		in.landed = cmp.Or(in.landed, time.Now().Add(-24*time.Hour)).Add(time.Second)
		if err := os.Chtimes(path, in.landed, in.landed); err != nil {
			return err
		}
	}
	return nil
}

// encode makes a file of rows in the source's format, which is CSV if it names none.
func (t *trial) encode(ctx context.Context, in *input, rows []project.Value) (ending string, content []byte, err error) {
	switch ending = cmp.Or(in.call.Options.Values["format"], "csv"); ending {
	case "csv":
		content, err = encodeCSV(in, rows)
	case "json":
		for _, row := range rows {
			content = append(append(content, row.JSON()...), '\n')
		}
	case "parquet":
		content, err = t.encodeParquet(ctx, in, rows)
	default:
		err = fault.Userf("rows cannot be written as %s: give the source files, or copy", ending)
	}
	return ending, content, err
}

func encodeCSV(in *input, rows []project.Value) ([]byte, error) {
	options, names := in.call.Options.Values, inferColumns(rows).Names()
	var content bytes.Buffer
	writer := csv.NewWriter(&content)
	writer.Comma, _ = utf8.DecodeRuneInString(cmp.Or(strings.ReplaceAll(options["sep"], `\t`, "\t"), ","))
	var records [][]string
	if options.Bool("header") {
		records = append(records, names)
	}
	for _, row := range rows {
		record := make([]string, len(names))
		for i, name := range names {
			record[i] = row.Field(name).String()
		}
		records = append(records, record)
	}
	err := writer.WriteAll(records)
	return content.Bytes(), err
}

func (t *trial) encodeParquet(ctx context.Context, in *input, rows []project.Value) ([]byte, error) {
	query, err := checkedQuery(ctx, t.db, in.columns, rows)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(t.dir, "rows.parquet")
	if _, err := t.db.ExecContext(ctx, "COPY ("+query+") TO "+duck.String(path)); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

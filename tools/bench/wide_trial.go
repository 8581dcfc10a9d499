package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"text/template"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/internal/duck"
)

// shapeFiles are templates over a trial, with ${ and } as delimiters.
//
//go:embed shapes
var shapeFiles embed.FS

// A trial is one shape at one size.
type trial struct {
	// Name is that of its pipeline, its catalog, and its topic or Postgres table.
	Name    string
	Size    int
	Landing string
	// Sink is the type and options of the sink, if there is one.
	Sink string

	stack              *stack
	folder             string
	wantsBare          bool
	wall, cpu, bareCPU time.Duration
	peak               memoryUse
}

func newTrial(st *stack, sh shape, name string, size int) *trial {
	return &trial{Name: name, Size: size, Landing: st.path("landing", name), stack: st, folder: cmp.Or(sh.folder, sh.name)}
}

// withSQL fills in one of the shape's files.
func (t *trial) withSQL(file string, use func(sql string) error) error {
	parsed, err := template.New(file).Delims("${", "}").ParseFS(shapeFiles, path.Join("shapes", t.folder, file))
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, t); err != nil {
		return err
	}
	return use(text.String())
}

func inDuckDB(ctx context.Context, sql string) error {
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, sql)
	return err
}

func (t *trial) generate(ctx context.Context) error {
	return t.withSQL("input.sql", func(sql string) error { return inDuckDB(ctx, sql) })
}

func (t *trial) landTinyFiles(context.Context) error {
	for id := range t.Size {
		if err := os.WriteFile(filepath.Join(t.Landing, fmt.Sprintf("%06d.csv", id)), fmt.Appendf(nil, "id,name\n%[1]d,Customer %[1]d\n", id), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// onServer runs a file in the source database, which is on the stack's Postgres server.
func onServer(file string) step {
	return func(t *trial, ctx context.Context) error {
		if _, err := t.stack.sluice(ctx, t.stack.PostgresURL, "secret", "put", "wide", "postgres"); err != nil {
			return err
		}
		server, err := pgx.Connect(ctx, t.stack.PostgresURL)
		if err != nil {
			return err
		}
		defer server.Close(ctx)
		return t.withSQL(file, func(sql string) error {
			_, err := server.Exec(ctx, sql)
			return err
		})
	}
}

// running runs a file as the trial's pipeline.
func running(file string) step {
	return func(t *trial, ctx context.Context) error {
		return t.withSQL(file, func(sql string) error {
			dir := t.stack.path(t.Name)
			err := errors.Join(os.MkdirAll(dir, 0o755),
				os.WriteFile(filepath.Join(dir, "pipeline.yml"), fmt.Appendf(nil, "name: %[1]s\ncatalog: %[1]s\nschema: main\n", t.Name), 0o644),
				os.WriteFile(filepath.Join(dir, file), []byte(sql), 0o644))
			if err != nil {
				return err
			}
			return t.stack.do(ctx, "run", dir)
		})
	}
}

func (t *trial) check(ctx context.Context) error {
	return t.withSQL("check.sql", func(sql string) error { return t.stack.expect(ctx, sql, "true") })
}

// timeBareDuckDB writes the result of one batch query to one Parquet file.
func (t *trial) timeBareDuckDB(ctx context.Context) error {
	if !t.wantsBare {
		return nil
	}
	return t.withSQL("bare.sql", func(sql string) error {
		before := ownCPUTime(syscall.RUSAGE_SELF)
		err := inDuckDB(ctx, "COPY ("+sql+") TO "+duck.String(t.stack.path("bare.parquet")))
		t.bareCPU = ownCPUTime(syscall.RUSAGE_SELF) - before
		return err
	})
}

func (t *trial) expectRows(rows int) error {
	if rows != t.Size {
		return fmt.Errorf("%d rows arrived, not %d", rows, t.Size)
	}
	return nil
}

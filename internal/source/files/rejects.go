package files

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"sluice/internal/fault"
	"sluice/internal/schema"
)

// finish settles what is a row and what is rejected, and counts each file's rows.
func (l *load) finish(ctx context.Context) error {
	rows := l.table("rows")
	if l.rejectsMisfits() {
		if err := l.rejectMisfits(ctx); err != nil {
			return err
		}
	}
	var scanned []*stagedFile
	for _, s := range l.scans {
		scanned = append(scanned, s.files...)
	}
	inOrder := slices.IsSortedFunc(scanned, func(a, b *stagedFile) int { return cmp.Compare(a.index, b.index) })
	if slices.ContainsFunc(l.files, (*stagedFile).hasRejects) {
		moved, err := l.storeRejects(ctx)
		if err != nil {
			return err
		}
		inOrder = inOrder && !moved
	}
	if !inOrder {
		if err := l.exec(ctx, "CREATE OR REPLACE TABLE "+rows+" AS FROM "+rows+" ORDER BY file, line NULLS FIRST, rowid"); err != nil {
			return err
		}
	}
	return eachRow(ctx, l.env.DB, "SELECT file, count(*) FROM "+rows+" GROUP BY file", func(counts *sql.Rows) error {
		var file, count int64
		err := counts.Scan(&file, &count)
		l.files[file].rows = count
		return err
	})
}

func (l *load) rejectMisfits(ctx context.Context) error {
	query := "DELETE FROM " + l.table("rows") + " WHERE misfits IS NOT NULL RETURNING file, coalesce(line, 0), misfits, '{' || rescued || '}'"
	return eachRow(ctx, l.env.DB, query, func(rows *sql.Rows) error {
		var file int
		var misfits string
		var rejected reject
		if err := rows.Scan(&file, &rejected.line, &misfits, &rejected.record); err != nil {
			return err
		}
		first, _, _ := strings.Cut(misfits, ",")
		i, err := strconv.Atoi(first)
		rejected.reason = fmt.Sprintf("the value of %s does not fit %s", l.fields[i].Name, l.fields[i].Type)
		if l.Values["mode"] == modePermissive {
			rejected.reason += "; set rescuedDataColumn to keep such rows"
		}
		l.files[file].rejects = append(l.files[file].rejects, rejected)
		return err
	})
}

// storeRejects puts the files' rejects in a table. If the schema has a column for
// corrupt records, the broken lines go among the rows instead, which it reports.
func (l *load) storeRejects(ctx context.Context) (moved bool, err error) {
	table := l.table("rejects")
	err = l.appendTo(ctx, table, "file INTEGER, reason VARCHAR, origin VARCHAR, line BIGINT, record VARCHAR", func(appender *duckdb.Appender) error {
		for _, file := range l.files {
			slices.SortStableFunc(file.rejects, func(a, b reject) int { return cmp.Compare(a.line, b.line) })
			for _, r := range file.rejects {
				if l.Values["mode"] == modeFail {
					return fault.Userf("read %s: %s, and mode is %s: %.200s", r.place(file), r.reason, modeFail, r.record)
				}
				if r.line == 0 && r.record == "" { // a count of one in quarantine would hide how much is missing
					l.warnOnce(file.URL + " is in quarantine as a whole")
				}
				if err := appender.AppendRow(int32(file.index), validText(r.reason), validText(file.URL), r.line, r.record); err != nil {
					return err
				}
			}
		}
		return nil
	})
	name := l.Values["columnNameOfCorruptRecord"]
	i := l.fields.index(name)
	if err != nil || i < 0 || !l.isDeclared(name) || l.fields[i].Type.Kind != schema.String || l.Values["mode"] != modePermissive {
		return false, err
	}
	return true, l.exec(ctx, fmt.Sprintf(
		"INSERT INTO %s (file, line, v%d) SELECT file, line, record FROM %s WHERE record <> ''; DELETE FROM %[3]s WHERE record <> ''",
		l.table("rows"), i, table))
}

func (f *stagedFile) hasRejects() bool { return len(f.rejects) > 0 }

func (r reject) place(file *stagedFile) string {
	if r.line == 0 {
		return file.URL
	}
	return fmt.Sprintf("%s:%d", file.URL, r.line)
}

// validText is needed for names of files, which can be any bytes.
func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// appendTo creates a table and lets fill append its rows.
func (l *load) appendTo(ctx context.Context, table, columns string, fill func(*duckdb.Appender) error) error {
	if err := l.exec(ctx, "CREATE TABLE "+table+" ("+columns+")"); err != nil {
		return err
	}
	connection, err := l.env.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	return connection.Raw(func(raw any) error {
		appender, err := duckdb.NewAppenderFromConn(raw.(driver.Conn), "", table)
		if err != nil {
			return err
		}
		return errors.Join(fill(appender), appender.Close())
	})
}

package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// table is one that every system must write alike.
type table struct {
	name string
	// varying columns, such as clock readings, need only be NULL in the same rows.
	varying []string
	// where, if set, chooses the rows to compare.
	where string
	// mayBeEmpty is for a table that the input is too short to fill.
	mayBeEmpty bool
}

// A digest stands for a table's rows, in any order and any files.
type digest struct {
	rows              int64
	columns, checksum string
}

func (d digest) String() string {
	return fmt.Sprintf("%d rows of (%s) with checksum %s", d.rows, d.columns, d.checksum)
}

func (t table) digest(ctx context.Context, db *sql.DB, files []string) (d digest, err error) {
	if len(files) == 0 {
		return d, nil
	}
	names, values, err := t.comparedValues(ctx, db, files)
	if err != nil {
		return d, err
	}
	query := fmt.Sprintf("SELECT count(*), coalesce(sum(hash(%s)), 0)::VARCHAR FROM %s WHERE %s",
		strings.Join(values, ", "), readParquet(files), cmp.Or(t.where, "true"))
	if err = db.QueryRowContext(ctx, query).Scan(&d.rows, &d.checksum); err != nil || d.rows == 0 {
		return digest{}, err
	}
	d.columns = strings.Join(names, ", ")
	return d, nil
}

// comparedValues gives the columns in order of name, each in a form that is the
// same for every width of number and precision of time.
func (t table) comparedValues(ctx context.Context, db *sql.DB, files []string) (names, values []string, err error) {
	rows, err := db.QueryContext(ctx, "SELECT column_name, column_type FROM (DESCRIBE FROM "+readParquet(files)+
		") WHERE NOT starts_with(column_name, '__sluice_') ORDER BY column_name")
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, kind string
		if err := rows.Scan(&name, &kind); err != nil {
			return nil, nil, err
		}
		form := "%s::VARCHAR"
		switch {
		case slices.Contains(t.varying, name):
			form = "%s IS NULL"
		case strings.HasPrefix(kind, "TIMESTAMP"):
			form = "epoch_us(%s)"
		case kind == "BLOB" || kind == "DATE":
			form = "%s"
		}
		names, values = append(names, name), append(values, fmt.Sprintf(form, schema.QuoteName(name)))
	}
	return names, values, rows.Err()
}

// A referee holds each table to the first digest that it was shown.
type referee map[string]sighting

type sighting struct {
	system system
	digest digest
}

func (r referee) check(ctx context.Context, name system, at site, tables []table) error {
	if err := at.do(ctx, settle); err != nil {
		return err
	}
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	for _, t := range tables {
		list, err := at.files(t.name)
		if err != nil {
			return err
		}
		files, err := list.live()
		if err != nil {
			return err
		}
		d, err := t.digest(ctx, db, files)
		if err != nil {
			return fmt.Errorf("read %s's %s: %w", name, t.name, err)
		}
		if err := r.agree(t, sighting{name, d}); err != nil {
			return err
		}
	}
	return nil
}

func (r referee) agree(t table, seen sighting) error {
	first, known := r[t.name]
	switch {
	case seen.digest.rows == 0 && !t.mayBeEmpty:
		return fmt.Errorf("%s left %s empty", seen.system, t.name)
	case !known:
		r[t.name] = seen
	case first.digest != seen.digest:
		return fmt.Errorf("%s differs: %s has %s, but %s has %s", t.name, first.system, first.digest, seen.system, seen.digest)
	}
	return nil
}

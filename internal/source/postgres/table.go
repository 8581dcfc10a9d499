package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/source"
)

//go:embed table.sql
var tableQuery string

// reader is a connection to the server of one table.
type reader struct {
	env    source.Env
	conn   *pgx.Conn
	name   string // the table, as the user wrote it
	types  map[typeKey]schema.Type
	spools int
	// numeric is the option of that name.
	numeric string
}

// table is what the server's catalog says of a table.
type table struct {
	ID     uint32
	Quoted string   // its full name, ready for SQL
	Kind   string   // pg_class.relkind
	Server string   // tells one cluster and database from another
	Parts  []uint32 // itself, and its partitions or children
	// Publishable means that it can be published without breaking its writers.
	Publishable bool
	Columns     []column
}

// column is a column of a table. Its JSON form is part of a log's position.
type column struct {
	Name       string      `json:"name"`
	Type       schema.Type `json:"type"`
	TypeID     uint32      `json:"type_id"`
	Modifier   int32       `json:"modifier"`
	Dimensions int         `json:"dimensions,omitempty"`
	Generated  bool        `json:"generated,omitempty"`
	Key        bool        `json:"key,omitempty"` // part of a primary key that holds after every row
}

func openReader(ctx context.Context, env source.Env, options option.Values) (*reader, error) {
	conn, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	return &reader{env: env, conn: conn, name: options[optionTable], numeric: options[optionNumeric], types: map[typeKey]schema.Type{}}, nil
}

func (r *reader) Close() error { return disconnect(r.conn.PgConn()) }

// wrap names the table in an error that is about to leave the package.
func (r *reader) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read %s from PostgreSQL: %w", r.name, classify(err))
}

func (r *reader) describe(ctx context.Context) (table, error) {
	var t table
	err := r.conn.QueryRow(ctx, tableQuery, r.name).Scan(&t.ID, &t.Quoted, &t.Kind, &t.Server, &t.Parts, &t.Publishable, &t.Columns)
	if errors.Is(err, pgx.ErrNoRows) {
		return t, r.noSuchTable(ctx)
	} else if err != nil {
		return t, err
	}
	for i := range t.Columns {
		if t.Columns[i].Type, err = r.typeOf(ctx, t.Columns[i]); err != nil {
			return t, err
		}
	}
	return t, checkNames(t.Columns)
}

func (r *reader) noSuchTable(ctx context.Context) error {
	var known []string
	err := r.conn.QueryRow(ctx, `SELECT array(SELECT format('%I.%I', table_schema, table_name) FROM information_schema.tables
		WHERE table_schema NOT IN ('pg_catalog', 'information_schema') LIMIT 10000)`).Scan(&known)
	if err != nil {
		return err
	}
	qualified := r.name
	if !strings.Contains(qualified, ".") {
		qualified = "public." + qualified
	}
	return fault.Userf("there is no such table or view%s", fault.Suggest(qualified, known))
}

// checkNames refuses names that PostgreSQL tells apart but Sluice does not.
func checkNames(columns []column) error {
	seen := map[string]bool{}
	for _, c := range columns {
		if seen[strings.ToLower(c.Name)] {
			return fault.Userf("two columns would be named %s, ignoring case; rename one in the table", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
	}
	return nil
}

// stored reports whether the rows are the server's own, and so have an xmin.
func (t table) stored() bool { return t.Kind == "r" || t.Kind == "p" }

// inSnapshot calls read in a transaction that sees one instant of the table: the
// one exported under the given name, or else the present.
func (r *reader) inSnapshot(ctx context.Context, t table, exported string, read func(table) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, r.conn, options, func(pgx.Tx) error {
		// A table that is rewritten after the snapshot is taken would look empty.
		var setup []string
		if t.stored() {
			setup = append(setup, "LOCK TABLE "+t.Quoted+" IN ACCESS SHARE MODE")
		}
		if exported != "" {
			setup = append(setup, "SET TRANSACTION SNAPSHOT "+duck.String(exported))
		}
		if _, err := r.conn.Exec(ctx, strings.Join(setup, "; ")); err != nil {
			return err
		}
		current, err := r.describe(ctx)
		if err != nil {
			return err
		}
		return read(current)
	})
}

func shapeOf(columns []column) source.Shape {
	var shape source.Shape
	for _, c := range columns {
		shape.Columns = append(shape.Columns, schema.Column{Name: c.Name, Type: c.Type})
	}
	return shape
}

func selectList(columns []column) string {
	return shapeOf(columns).Columns.Join(schema.Column.Quoted)
}

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

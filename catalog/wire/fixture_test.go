package wire_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/catalog"
	"sluice/catalog/catalogtest"
)

func TestMain(m *testing.M) { catalogtest.Main(m) }

// endpoint serves a catalogtest.Shop, to which it adds a table with a column of
// every type. The user north sees one view.
type endpoint struct {
	*catalogtest.Stack
	t       testing.TB
	address string
	tokens  map[string]string
}

const everyType = `SELECT true AS flag, -8::TINYINT AS tiny, 16::SMALLINT AS small, 32 AS medium, 9007199254740993 AS large,
	0.1::FLOAT AS single, 2.5e-7::DOUBLE AS twice, -1234567890123456789012345678.0123456789::DECIMAL(38, 10) AS exact,
	'é "quoted", back\slash' AS "Mixed Name", '\x00a\x5C\xFF'::BLOB AS bytes, DATE '2025-02-03' AS day,
	TIMESTAMPTZ '2025-02-03 20:05:06.789+00' AS moment, [1, NULL, 3] AS numbers, ['a b', 'NULL', '', NULL, 'c"\'] AS words,
	MAP {'k': 1} AS pairs, {x: 1, y: ['z']} AS record, [[1], [2, 3]] AS grid`

func start(t testing.TB, adjust ...func(*catalog.Config)) *endpoint {
	t.Helper()
	e := &endpoint{Stack: catalogtest.Start(t, adjust...), t: t}
	e.Shop()
	e.Append("shop.lab.kinds", everyType)
	e.Exec("COMMENT ON VIEW shop.gold.sales_north IS 'North''s @sales'", "COMMENT ON VIEW shop.gold.sales_south IS 'classified comment'")
	e.tokens = map[string]string{"admin": e.AdminToken, "north": e.Token("north", "north_team"), "nobody": e.Token("nobody")}
	e.Token(catalogtest.Hidden + "_user")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	e.Must(err)
	e.address = listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- e.Service.ServePostgres(ctx, listener) }()
	t.Cleanup(func() { stop(); e.Must(<-served) })
	return e
}

func (e *endpoint) url(user string) string {
	return fmt.Sprintf("postgresql://%s:%s@%s/shop", user, e.tokens[user], e.address)
}

func (e *endpoint) connect(user string) *pgx.Conn {
	e.t.Helper()
	conn, err := pgx.Connect(e.t.Context(), e.url(user))
	e.Must(err)
	return conn
}

// spell writes an error as "error SQLSTATE: message".
func spell(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + failure.Code + ": " + failure.Message
	}
	return fmt.Sprint("error: ", err)
}

// lines gives a result's rows with " | " between the values, or the tag of one with no columns.
func lines(result *pgconn.ResultReader) (text []string, err error) {
	hasColumns := len(result.FieldDescriptions()) > 0
	for result.NextRow() {
		cells := make([]string, len(result.Values()))
		for i, value := range result.Values() {
			if cells[i] = string(value); value == nil {
				cells[i] = "NULL"
			}
		}
		text = append(text, strings.Join(cells, " | "))
	}
	tag, err := result.Close()
	if !hasColumns && err == nil {
		text = append(text, tag.String())
	}
	return text, err
}

// simple runs statements as one simple query.
func simple(conn *pgx.Conn, sql string) string {
	var all []string
	results := conn.PgConn().Exec(context.Background(), sql)
	for results.NextResult() {
		text, _ := lines(results.ResultReader()) // Close gives the error again
		all = append(all, text...)
	}
	if err := results.Close(); err != nil {
		all = append(all, spell(err))
	}
	return strings.Join(all, "\n")
}

// extended runs a statement with Parse, Bind and Execute, with parameters as text.
func extended(conn *pgx.Conn, sql string, parameters ...[]byte) string {
	text, err := lines(conn.PgConn().ExecParams(context.Background(), sql, parameters, nil, nil, nil))
	if err != nil {
		text = append(text, spell(err))
	}
	return strings.Join(text, "\n")
}

package wire_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"sluice/catalog"
	"sluice/catalog/catalogtest"
	"sluice/catalog/query"
	"sluice/internal/stacktest/testcert"
)

const endless = "SELECT max(hash(i)) FROM range(10000000000000) t(i)"

var expect = catalogtest.Expect

func TestConnect(t *testing.T) {
	t.Parallel()
	e := start(t)
	north := e.url("north")
	for url, want := range map[string]string{
		north: "north | shop | 15.0",
		strings.Replace(north, "north:", "admin:", 1):      "north | shop | 15.0",
		strings.Replace(north, "/shop", "/SHOP", 1):        "north | shop | 15.0",
		strings.Replace(north, "/shop", "/postgres", 1):    "north | postgres | 15.0",
		strings.Replace(north, "/shop", "/shpo", 1):        `error 3D000: database "shpo" does not exist: connect to shop`,
		strings.Replace(north, ":sluice_", ":wrong_", 1):   "error 28P01: password authentication failed: the token is missing...",
		north + "?options=-c%20DateStyle%3DGerman":         `error 22023: DateStyle cannot be "German" here, only ISO, MDY`,
		north + "?timezone=Mars/Olympus":                   `error 22023: time zone "Mars/Olympus" is not known...`,
		e.url("nobody"):                                    "nobody | shop | 15.0",
		strings.Replace(e.url("nobody"), "/shop", "/x", 1): "nobody | x | 15.0",
	} {
		conn, err := pgx.Connect(t.Context(), url)
		got := spell(err)
		if err == nil {
			got = simple(conn, "SELECT current_user, current_database()") + " | " + conn.PgConn().ParameterStatus("server_version")
		}
		expect(t, url, got, want)
	}
}

func TestTLS_IsRequiredOnceConfigured(t *testing.T) {
	t.Parallel()
	certificate := testcert.New(t)
	e := start(t, func(c *catalog.Config) { c.TLS = certificate.Server })
	_, err := pgx.Connect(t.Context(), e.url("north")+"?sslmode=disable")
	expect(t, "in the clear", spell(err), "error 28000: this service needs TLS...")

	config, err := pgx.ParseConfig(e.url("north") + "?sslmode=require")
	e.Must(err)
	config.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(certificate.PEM))
	conn, err := pgx.ConnectConfig(t.Context(), config)
	e.Must(err)
	expect(t, "with TLS", simple(conn, "SELECT count(*) FROM sales_north"), "2")
	expect(t, "cancelled", cancelled(conn), "error 57014: canceling statement due to user request")
}

// cancelled runs an endless query, and asks to cancel it until it ends.
func cancelled(conn *pgx.Conn) string {
	answer := make(chan string)
	go func() { answer <- extended(conn, endless) }()
	for {
		select {
		case got := <-answer:
			return got
		case <-time.After(100 * time.Millisecond):
			if err := conn.PgConn().CancelRequest(context.Background()); err != nil {
				return spell(err)
			}
		}
	}
}

// With two processes a user has one, so each query here runs only if the one before has let go.
func TestStoppedQuery_FreesItsProcess(t *testing.T) {
	t.Parallel()
	e := start(t, func(c *catalog.Config) { c.Limits = query.Limits{Processes: 2, Timeout: time.Minute} })
	conn := e.connect("north")
	expect(t, "cancel", cancelled(conn), "error 57014: canceling statement due to user request")
	expect(t, "timeout", simple(conn, "SET statement_timeout = '200ms'; "+endless), "SET\nerror 57014: ...statement timeout")
	expect(t, "after", simple(conn, "RESET ALL; SELECT 1"), "RESET\n1")

	// Rows of a result that could never be held arrive, while another user is served.
	rows := conn.PgConn().ExecParams(t.Context(), "SELECT i, repeat('x', 100) FROM range(1000000000000) t(i)", nil, nil, nil, nil)
	for i := range 50_000 {
		if !rows.NextRow() || string(rows.Values()[0]) != fmt.Sprint(i) {
			t.Fatalf("row %d is missing", i)
		}
	}
	expect(t, "another user", simple(e.connect("admin"), "SELECT 2"), "2")
	e.Must(conn.PgConn().Conn().Close())

	conn = e.connect("north")
	expect(t, "before a hang-up", exchange(t, conn, &pgproto3.Query{String: "BEGIN; DECLARE c CURSOR FOR FROM range(1000000000000)"}), "BEGIN DECLARE CURSOR Z")
	e.Must(conn.PgConn().Conn().Close())
	expect(t, "after a hang-up", simple(e.connect("north"), "SELECT 3"), "3")
}

// With two processes a user has one, which the cursor holds.
func TestFetch_NeedsNoProcessButEveryRight(t *testing.T) {
	t.Parallel()
	e := start(t, func(c *catalog.Config) { c.Limits = query.Limits{Processes: 2, Timeout: time.Minute} })
	e.Exec("GRANT SELECT ON shop.gold.classified_all TO nobody", "ALTER VIEW shop.gold.sales_north OWNER TO nobody")
	conn := e.connect("north")
	expect(t, "open", simple(conn, "BEGIN; DECLARE c CURSOR FOR SELECT 7 FROM sales_north, range(1000000000); FETCH c"), "BEGIN\nDECLARE CURSOR\n7")
	e.Exec("REVOKE SELECT ON shop.gold.classified_all FROM nobody")
	got := simple(conn, "FETCH c")
	if expect(t, "the view's owner lost a grant", got, "error 42501: ...can no longer read its tables"); strings.Contains(got, catalogtest.Hidden) {
		t.Errorf("leaked: %s", got)
	}
}

func TestFetch_AsksWhoOwnsTheViewNow(t *testing.T) {
	t.Parallel()
	e := start(t)
	conn := e.connect("north")
	expect(t, "open", simple(conn, "BEGIN; DECLARE c CURSOR FOR SELECT 7 FROM sales_north, range(1000000000); FETCH c"), "BEGIN\nDECLARE CURSOR\n7")
	e.Exec("GRANT SELECT ON shop.gold.classified_all TO nobody", "ALTER VIEW shop.gold.sales_north OWNER TO nobody")
	expect(t, "an owner who may read", simple(conn, "FETCH c"), "7")
	e.Exec("REVOKE SELECT ON shop.gold.classified_all FROM nobody")
	expect(t, "one who may not", simple(conn, "FETCH c"), "error 42501: ...can no longer read its tables")
}

func TestTimestampAsOf_IsInTheSessionsZone(t *testing.T) {
	t.Parallel()
	conn := start(t).connect("admin")
	count := func(zone, moment string) string {
		return simple(conn, "SET TIME ZONE '"+zone+"'; SELECT count(*) FROM shop.lab.kinds TIMESTAMP AS OF '"+moment+"'")
	}
	later := time.Now().UTC().Add(time.Hour).Format(time.DateTime)
	expect(t, "UTC", count("UTC", later), "SET\n1")
	expect(t, "before the table was made", count("Asia/Kolkata", later), "...no version as old as...")
	expect(t, "with an offset", count("Asia/Kolkata", later+"+00"), "SET\n1")
}

func TestChanges_HoldOnOpenConnections(t *testing.T) {
	t.Parallel()
	e := start(t)
	conn := e.connect("north")
	_, err := conn.Prepare(t.Context(), "sales", "SELECT * FROM gold.sales_north ORDER BY id LIMIT 1")
	e.Must(err)
	prepared := func() string {
		text, err := lines(conn.PgConn().ExecPrepared(t.Context(), "sales", nil, nil, nil))
		if err != nil {
			return spell(err)
		}
		return text[0]
	}
	expect(t, "granted", prepared(), "1 | north | ...")
	e.Exec("REVOKE SELECT ON shop.gold.sales_north FROM north_team")
	expect(t, "revoked", prepared(), "error 42P01: ...")
	expect(t, "listed", simple(conn, "SELECT count(*) FROM pg_class"), "0")
	e.Exec("GRANT SELECT ON shop.gold.sales_north TO north_team")
	e.View("shop.gold.sales_north", "id STRING", "SELECT 'one' AS id")
	expect(t, "redefined", prepared(), "error 0A000: cached plan must not change result type")
	e.Must(e.Admin.RemoveUser(t.Context(), "north"))
	expect(t, "removed", simple(conn, "SHOW TimeZone"), "error 28P01: ...")
	if !conn.IsClosed() {
		t.Error("the connection is still open")
	}
}

// exchange sends messages, and spells the answers up to ReadyForQuery (Z) or the connection's end.
func exchange(t *testing.T, conn *pgx.Conn, messages ...pgproto3.FrontendMessage) string {
	frontend := conn.PgConn().Frontend()
	for _, message := range messages {
		frontend.Send(message)
	}
	if err := frontend.Flush(); err != nil {
		t.Fatal(err)
	}
	var answers []string
	for {
		switch message, _ := frontend.Receive(); m := message.(type) {
		case nil:
			return strings.Join(append(answers, "closed"), " ")
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(answers, "Z"), " ")
		case *pgproto3.DataRow:
			answers = append(answers, string(m.Values[0]))
		case *pgproto3.CommandComplete:
			answers = append(answers, string(m.CommandTag))
		case *pgproto3.ErrorResponse:
			answers = append(answers, m.Code)
		case *pgproto3.PortalSuspended, *pgproto3.EmptyQueryResponse:
			answers = append(answers, strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3."))
		}
	}
}

// verbatim is a message that no driver would send.
type verbatim struct {
	pgproto3.Sync
	bytes string
}

func (v *verbatim) Encode(out []byte) ([]byte, error) { return append(out, v.bytes...), nil }

func TestMessages(t *testing.T) {
	t.Parallel()
	e := start(t)
	type messages = []pgproto3.FrontendMessage
	parse := func(sql string, oids ...uint32) *pgproto3.Parse {
		return &pgproto3.Parse{Query: sql, ParameterOIDs: oids}
	}
	bind, execute, sync := &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}
	two := &pgproto3.Execute{MaxRows: 2}
	for _, c := range []struct {
		sent messages
		want string
	}{
		{messages{parse("FROM range(3)"), bind, two, two, sync}, "0 1 PortalSuspended 2 SELECT 3 Z"},
		{messages{parse(""), bind, execute, sync}, "EmptyQueryResponse Z"},
		{messages{&pgproto3.Query{String: "-- ping"}}, "EmptyQueryResponse Z"},
		{messages{parse("SELECT 1; SELECT 2"), bind, execute, sync}, "42601 Z"},
		{messages{parse("SELECT nope"), bind, execute, parse("SELECT 1"), bind, execute, sync}, "42703 Z"},
		{messages{&pgproto3.Bind{PreparedStatement: "gone"}, execute, sync}, "26000 Z"},
		{messages{parse("SELECT $1"), bind, execute, sync}, "08P01 Z"},
		{messages{parse("SELECT $2"), &pgproto3.Bind{Parameters: [][]byte{nil, []byte("'); --")}}, execute, sync}, "'); -- SELECT 1 Z"},
		{messages{parse("SELECT $1", 23), &pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1}}}, execute, sync}, "22023 Z"},
		{messages{parse("SELECT $1", 1700), &pgproto3.Bind{Parameters: [][]byte{[]byte("1 + 1")}}, execute, sync}, "22P02 Z"},
		{messages{parse("SELECT $1", 600), sync}, "0A000 Z"},
		{messages{&pgproto3.Query{String: "SELECT '" + strings.Repeat("x", 3<<20) + "'"}}, "54000 closed"},
		{messages{parse("SELECT $1"), &verbatim{bytes: "B\x00\x00\x00\x10\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe\x00\x00"}}, "08P01 closed"},
	} {
		expect(t, fmt.Sprintf("%.80s", fmt.Sprint(c.sent[0])), exchange(t, e.connect("north"), c.sent...), c.want)
	}
}

func TestBareName_InTwoSchemas(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.Append("shop.gold.kinds", "SELECT 'gold' AS flag")
	conn := e.connect("admin")
	expect(t, "no path", simple(conn, "FROM kinds"), "error 42P09: table name kinds is ambiguous: put its schema (gold or lab)...")
	expect(t, "a path", simple(conn, "SET search_path = silver, lab, gold; SELECT flag FROM kinds"), "SET\nt")
}

func TestManyReadersAtOnce(t *testing.T) {
	t.Parallel()
	e := start(t)
	var readers sync.WaitGroup
	for i := range 50 {
		conn := e.connect("north")
		readers.Go(func() {
			expect(t, "reader", extended(conn, "SELECT sum(id) + $1::int FROM gold.sales_north", fmt.Append(nil, i)), fmt.Sprint(3+i))
		})
	}
	readers.Wait()
}

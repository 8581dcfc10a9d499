package wire_test

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"sluice/internal/stacktest"
)

// Each value must leave as the very bytes that PostgreSQL sends for it, and mean
// the same when those bytes come back as a parameter.
func TestValues_MatchPostgres(t *testing.T) {
	t.Parallel()
	e := start(t)
	ours := e.connect("north").PgConn()
	theirs, err := pgconn.Connect(t.Context(), stacktest.Postgres(t))
	e.Must(err)
	for _, conn := range []*pgconn.PgConn{ours, theirs} {
		e.Must(conn.Exec(t.Context(), "SET TIME ZONE 'Asia/Kolkata'").Close())
	}
	values := []string{
		"true", "false", "NULL::int4", "(-32768)::int2", "2147483647", "'-9223372036854775808'::int8", "4294967295::oid",
		"0.1::float4", "1.5e300::float8", "3::float8", "'NaN'::float8", "'Infinity'::float4", "'-Infinity'::float8",
		"0.05::numeric(2,2)", "(-12345678901234567890.1200)::numeric(30,4)", "10000::numeric(5)",
		"0::numeric(4)", "0.00001::numeric(9,8)", "10000.00005::numeric(20,5)", "(-0.5)::numeric(20,20)", "''::text", `'é "a", \ '' {}'`,
		`E'line\nbreak'`, "''::bytea", `'\x5c'::bytea`, `'{"a": [1, null]}'::json`, "'00112233-4455-6677-8899-aabbccddeeff'::uuid",
		"date '2025-02-03'", "date '0001-01-01' - 400", "date '12025-01-01'", "'infinity'::date", "time '23:59:59.000001'",
		"timestamp '1969-12-31 23:59:59.5'", "timestamp '0001-01-01' - interval '1 hour'", "'-infinity'::timestamp",
		"timestamptz '2025-02-03 20:05:06.789+00'", "interval '14 months 3 days 04:05:06.7'", "interval '-2 days'", "interval '0 days'",
		"ARRAY[1, NULL, 3]", "'{}'::int8[]", "NULL::text[]", `ARRAY['a b', 'NULL', '', NULL, 'c"\', '{,}']`, "ARRAY[true, false]",
		"ARRAY['NaN'::float8, 1.5]", "ARRAY[date '2025-02-03']", "ARRAY[timestamptz '2025-02-03 01:02:03+00']", `ARRAY['\x00'::bytea]`,
		"ARRAY[1.25::numeric(4,2)]",
	}
	for _, format := range []int16{pgtype.TextFormatCode, pgtype.BinaryFormatCode} {
		formats := []int16{format}
		ask := func(conn *pgconn.PgConn, items []string, parameters [][]byte, oids []uint32) ([][]byte, []uint32) {
			result := conn.ExecParams(t.Context(), "SELECT "+strings.Join(items, ", "), parameters, oids, formats, formats).Read()
			e.Must(result.Err)
			oids = nil
			for _, field := range result.FieldDescriptions {
				oids = append(oids, field.DataTypeOID)
			}
			return result.Rows[0], oids
		}
		want, wantOIDs := ask(theirs, values, nil, nil)
		got, gotOIDs := ask(ours, values, nil, nil)
		back, _ := ask(ours, placeholders(len(values)), want, wantOIDs)
		for i, value := range values {
			if !sameValue(wantOIDs[i], format, got[i], want[i]) || gotOIDs[i] != wantOIDs[i] {
				t.Errorf("%s in format %d: got %q of type %d, want %q of type %d", value, format, got[i], gotOIDs[i], want[i], wantOIDs[i])
			}
			if !sameValue(wantOIDs[i], format, back[i], want[i]) {
				t.Errorf("%s as a parameter in format %d: got %q, want %q", value, format, back[i], want[i])
			}
		}
	}
}

func placeholders(count int) (items []string) {
	for i := range count {
		items = append(items, "$"+strconv.Itoa(i+1))
	}
	return items
}

// sameValue compares bytes or, for floats in binary, where NaN has several
// spellings, what they decode to.
func sameValue(oid uint32, format int16, got, want []byte) bool {
	if oid != pgtype.Float8OID && oid != pgtype.Float8ArrayOID || format == pgtype.TextFormatCode {
		return reflect.DeepEqual(got, want)
	}
	m := pgtype.NewMap()
	kind, _ := m.TypeForOID(oid)
	a, errA := kind.Codec.DecodeValue(m, oid, format, got)
	b, errB := kind.Codec.DecodeValue(m, oid, format, want)
	return errA == nil && errB == nil && fmt.Sprint(a) == fmt.Sprint(b)
}

func TestPgx_ReadsAndFiltersEveryStoredType(t *testing.T) {
	t.Parallel()
	e := start(t)
	conn := e.connect("admin")
	day, moment := time.Date(2025, 2, 3, 0, 0, 0, 0, time.UTC), time.Date(2025, 2, 3, 20, 5, 6, 789e6, time.UTC)
	want := []any{true, int16(-8), int16(16), int32(32), int64(9007199254740993), float32(0.1), 2.5e-7,
		"-1234567890123456789012345678.0123456789", `é "quoted", back\slash`, []byte("\x00a\\\xff"), day, moment.Local(),
		[]any{int32(1), nil, int32(3)}, []any{"a b", "NULL", "", nil, `c"\`}, map[string]any{"k": 1.0},
		map[string]any{"x": 1.0, "y": []any{"z"}}, []any{[]any{1.0}, []any{2.0, 3.0}}}
	const sql = `SELECT * FROM lab.kinds WHERE flag = $1 AND large = $2 AND twice < $3 AND "Mixed Name" LIKE $4 AND day = $5
		AND moment = $6 AND medium = ANY($7) AND exact < $8 AND numbers <> $9::int[] LIMIT $10`
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows, _ := conn.Query(t.Context(), sql, mode, true, int64(9007199254740993), math.Pi, "é%", day, moment, []int32{5, 32}, -0.5, []int32{7}, 1)
		got, err := pgx.CollectExactlyOneRow(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
		if err != nil {
			t.Errorf("%s: %v", mode, err)
			continue
		}
		got[7], _ = got[7].(pgtype.Numeric).Value()
		got[11] = got[11].(time.Time).Local()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v\nwant %#v", mode, got, want)
		}
	}
}

package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/option"
)

// Each value is a PostgreSQL literal. It is printed by DuckDB in Asia/Kolkata.
var typeCases = []struct{ postgres, value, wantType, want string }{
	{"bool", "true", "BOOLEAN", "true"},
	{"int2", "-32768", "SMALLINT", "-32768"},
	{"int8", "9223372036854775807", "BIGINT", "9223372036854775807"},
	{"float4", "'-Infinity'", "FLOAT", "-inf"},
	{"float8", "0.1::float8 + 0.2", "DOUBLE", "0.30000000000000004"},
	{"float8", "'NaN'", "DOUBLE", "nan"},
	{"numeric(18,2)", "9999999999999999.99", "DECIMAL(18,2)", "9999999999999999.99"},
	{"numeric", "1.5", "DECIMAL(38,18)", "1.500000000000000000"},
	{"numeric(50)", "1e45", "STRING", "1" + strings.Repeat("0", 45)},
	{"price", "1.25", "DECIMAL(6,2)", "1.25"},
	{"text", `E' a\tb\r\n"c",\\n\\\\\b\f\013é '`, "STRING", " a\tb\r\n\"c\",\\n\\\\\b\f\vé "},
	{"text", `'\N'`, "STRING", `\N`},
	{"varchar(5)", "''", "STRING", ""},
	{"bytea", `'\x00ff41'`, "BINARY", `\x00\xFFA`},
	{"date", "'2024-02-29'", "DATE", "2024-02-29"},
	{"date", "'infinity'", "DATE", "9999-12-31"},
	{"timestamp", "'2025-01-01 10:00:00.123456'", "TIMESTAMP", "2025-01-01 10:00:00.123456+05:30"},
	{"timestamptz", "'2025-01-01 10:00-02'", "TIMESTAMP", "2025-01-01 17:30:00+05:30"},
	{"timestamptz", "'infinity'", "TIMESTAMP", "9999-12-31 05:30:00+05:30"},
	{"time", "'10:00'", "STRING", "10:00:00"},
	{"interval", "'1 day 2 hours'", "STRING", "P1DT2H"},
	{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "STRING", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	{"jsonb", `'{"a":"b\nc"}'`, "STRING", `{"a": "b\nc"}`},
	{"mood", "'so so'", "STRING", "so so"},
	{"int[]", "'[0:2]={1,NULL,3}'", "ARRAY<INT>", "[1, NULL, 3]"},
	{"int[]", "'{}'", "ARRAY<INT>", "[]"},
	{"int[][]", "'{{1},{2}}'", "STRING", "{{1},{2}}"},
	{"numeric(4,1)[]", "'{1.5}'", "ARRAY<DECIMAL(4,1)>", "[1.5]"},
	{"timestamptz[]", `'{"2025-01-01 00:00+00"}'`, "ARRAY<TIMESTAMP>", "['2025-01-01 05:30:00+05:30']"},
	{"bytea[]", `ARRAY['\x41'::bytea]`, "ARRAY<BINARY>", "[A]"},
	{"mood[]", `'{"so so"}'`, "ARRAY<STRING>", `["so so"]`},
	{"text[]", `ARRAY['{a,b}', 'NULL', NULL, '', E'"\\\n', 'é']`, "ARRAY<STRING>", `["{a,b}","NULL",null,"","\"\\\n","é"]`},
}

func TestTypes_AreTheSameInASnapshotAndInTheLog(t *testing.T) {
	var columns, values, printed []string
	for i, c := range typeCases {
		name := fmt.Sprintf(`"Column ""%d"""`, i)
		columns, values = append(columns, name+" "+c.postgres), append(values, c.value)
		if c.wantType == "ARRAY<STRING>" {
			name = "to_json(" + name + ")"
		}
		printed = append(printed, "coalesce(CAST("+name+" AS VARCHAR), 'NULL')")
	}
	insert := "INSERT INTO t VALUES (" + strings.Join(values, ", ") + "); INSERT INTO t DEFAULT VALUES"
	f := newFixture(t, option.Values{"method": "log"}, "CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(6,2);"+
		"CREATE TABLE t ("+strings.Join(columns, ", ")+"); ALTER TABLE t REPLICA IDENTITY FULL")
	f.exec("ALTER DATABASE " + f.ask("current_database()") + " SET DateStyle = German")
	shape, err := f.open(true).Shape(t.Context())
	f.must(err)
	for _, way := range []string{"snapshot", "log"} {
		f.exec(insert)
		rows := f.run("concat_ws('|', " + strings.Join(printed, ", ") + ")")
		for i, c := range typeCases {
			got, null, gotType := strings.Split(rows[0], "|")[i], strings.Split(rows[1], "|")[i], shape.Columns[i+2].Type.String()
			if got != c.want || null != "NULL" || gotType != c.wantType {
				t.Errorf("%s, %s: got %s %q and %s, want %s %q and NULL", way, c.postgres, gotType, got, null, c.wantType, c.want)
			}
		}
	}
}

func TestTypes_RejectRowsThatDoNotFit(t *testing.T) {
	f := newFixture(t, option.Values{"cursor": "id"}, `CREATE TABLE t (id int, n numeric, day date, list numeric[], body text);
		INSERT INTO t (id, n) VALUES (1, 'NaN'), (2, 1e30); INSERT INTO t (id, day) VALUES (3, '0044-03-15 BC');
		INSERT INTO t (id, list) VALUES (4, '{{1}}'), (5, '{NaN}'); INSERT INTO t (id, body) VALUES (6, repeat('x', 9000000))`)
	slice, err := f.open(true).Next(t.Context())
	f.must(err)
	f.want(f.rows(slice.Query, "length(body)"), "9000000")
	f.want(f.rows(slice.Rejected, "(record->>'id') || split_part(reason, ' ', 4)"), "1n, 2n, 3day, 4list, 5list")
	f.want(f.rows(slice.Rejected+" LIMIT 1", "concat_ws(' ', origin, line, reason, record)"),
		`t the value of n does not fit DECIMAL(38,18) {"id":"1","n":"NaN","day":null,"list":null,"body":null}`)
}

func TestTypes_RoundANumericOnlyIfAsked(t *testing.T) {
	for _, way := range []option.Values{{"cursor": "id"}, byLog} {
		for numeric, want := range map[string]string{"round": "0.666666666666666667", "string": "0.66666666666666666667"} {
			f := newFixture(t, way, `CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 0.12345678901234567800)`)
			f.want(f.run("n"), "0.123456789012345678")
			f.exec("INSERT INTO t VALUES (2, 2 / 3.0)")
			f.wantFailure(fault.User, "column n is a numeric with no precision")
			f.options["numeric"] = numeric
			f.want(f.run("n"), want)
		}
	}
}

func TestTypes_ARefusedSnapshotLeavesNoSlot(t *testing.T) {
	f := newFixture(t, byLog, `CREATE TABLE t (id int PRIMARY KEY, list numeric[]); INSERT INTO t VALUES (1, ARRAY[2 / 3.0])`)
	f.wantFailure(fault.User, "numeric => 'round'")
	f.want([]string{f.ask("SELECT count(*)" + ourSlot)}, "0")
}

func TestTypes_ADeleteNeedsOnlyItsKeyToFit(t *testing.T) {
	f := newFixture(t, byLog, `CREATE TABLE t (id int PRIMARY KEY, note numeric(3)); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 5)`)
	f.want(f.run(change), "insert 1 5")
	f.exec("UPDATE t SET note = 'NaN'; DELETE FROM t")
	f.want(f.run(change), "delete 1")
}

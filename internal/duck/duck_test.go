package duck_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
)

func open(t *testing.T, config duck.Config) *sql.DB {
	t.Helper()
	db, err := duck.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestOpen_AppliesConfig(t *testing.T) {
	const query = `SELECT concat_ws('|', current_setting('TimeZone'), current_setting('threads'),
		current_setting('memory_limit'), current_setting('autoinstall_known_extensions'))`
	var got string
	db := open(t, duck.Config{MemoryBytes: 64 << 20, Threads: 1, TimeZone: "Asia/Kolkata"})
	if err := db.QueryRowContext(t.Context(), query).Scan(&got); err != nil {
		t.Fatal(err)
	}
	if want := "Asia/Kolkata|1|64.0 MiB|false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := duck.Open(t.Context(), duck.Config{TimeZone: "Nowhere/Land"}); err == nil {
		t.Error("an unknown zone was accepted")
	}
}

func TestStrings_KeepAnyText(t *testing.T) {
	texts := []string{"", "it's", `back\slash`, "a\x00b'\x00", "'; SELECT 1 --", "é\n"}
	var got []any
	if err := open(t, duck.Config{}).QueryRowContext(t.Context(), "SELECT "+duck.Strings(texts)).Scan(&got); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(got, texts, func(a any, b string) bool { return a == b }) {
		t.Errorf("got %q, want %q", got, texts)
	}
}

func TestClassify(t *testing.T) {
	db := open(t, duck.Config{})
	for query, want := range map[string]fault.Class{
		"SELECT missing":                         fault.User,
		"SELECT CAST('x' AS INT)":                fault.User,
		"FROM read_csv('/no/such/folder/a.csv')": fault.Passing,
	} {
		_, err := db.ExecContext(t.Context(), query)
		if got := fault.ClassOf(duck.Classify(err)); err == nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", query, got, err, want)
		}
	}
	if err := duck.Classify(context.Canceled); !errors.Is(err, context.Canceled) || fault.ClassOf(err) != fault.Passing {
		t.Errorf("a cancellation became %v", err)
	}
}

func TestDescribe_MapsTypes(t *testing.T) {
	db := open(t, duck.Config{})
	for expression, want := range map[string]string{
		"NULL":                            "VOID",
		"[NULL]":                          "ARRAY<VOID>",
		"1::UTINYINT":                     "SMALLINT",
		"1::UBIGINT":                      "DECIMAL(20,0)",
		"sum(1)":                          "DECIMAL(38,0)",
		"1.25":                            "DECIMAL(3,2)",
		"uuid()":                          "STRING",
		"'{}'::JSON":                      "STRING",
		"'a' COLLATE nocase":              "STRING",
		`NULL::ENUM('a''b', 'c\', ')')`:   "STRING",
		"NULL::TIMETZ":                    "STRING",
		"[now()]":                         "ARRAY<TIMESTAMP>",
		"NULL::TIMESTAMP_NS":              "TIMESTAMP_NTZ",
		"NULL::INT[3][]":                  "ARRAY<ARRAY<INT>>",
		"(1, 'a')":                        "STRUCT<col1: INT, col2: STRING>",
		`MAP {'k': {'a "b\': [1], r: 2}}`: `MAP<STRING, STRUCT<a "b\: ARRAY<INT>, r: INT>>`,
		`{'a$b': 1, 'é': 2, 'select': 3}`: "STRUCT<a$b: INT, é: INT, select: INT>",
	} {
		columns, err := duck.Describe(t.Context(), db, "SELECT "+expression+` AS "A b"`)
		if err != nil || columns[0].Name != "A b" || columns[0].Type.String() != want {
			t.Errorf("%s: got %v, %v; want %s", expression, columns, err, want)
		}
	}
}

func TestDescribe_InvertsEmptyQuery(t *testing.T) {
	want, err := schema.ParseColumns("a BOOLEAN, b BYTE, c SHORT, d INT, e LONG, f FLOAT, g DOUBLE, h DECIMAL(9,2), " +
		"i STRING, j BINARY, k DATE, l TIMESTAMP, `m\"` MAP<STRING, ARRAY<STRUCT<`x y`: TIMESTAMP_NTZ>>>")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := duck.Describe(t.Context(), open(t, duck.Config{}), want.EmptyQuery()); err != nil || !got.Equal(want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestDescribe_BlamesTheUser(t *testing.T) {
	db := open(t, duck.Config{})
	for query, want := range map[string]string{
		"SELECT missing":                  "missing",
		"SELECT union_value(a := 1) AS u": "column u",
	} {
		_, err := duck.Describe(t.Context(), db, query)
		if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a user's error with %q", query, err, want)
		}
	}
}

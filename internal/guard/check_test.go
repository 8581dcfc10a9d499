package guard

import (
	"database/sql"
	"testing"

	"sluice/internal/duck"
	"sluice/internal/sqltree"
)

func open(t *testing.T) *sql.DB {
	db, err := duck.Open(t.Context(), duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// What is refused, and what a reader is then told, is in catalog/testdata.
func TestCheck_AdmitsHarmlessForms(t *testing.T) {
	db := open(t)
	for _, query := range []string{
		`SELECT CASE WHEN a THEN b END, a BETWEEN 1 AND 2, a IS NULL, NOT a, a IN (1, 2), a IN (SELECT 1), a = ANY(l), a IN l`,
		`SELECT a[1], a[1:2], (a).b, [1], ARRAY[1], ARRAY(SELECT 1), {'a': 1}, MAP {1: 2}, (1, 2), a->'b', a->>'c', #1, *COLUMNS('a')`,
		`SELECT TRY(a), TRY_CAST(a AS STRUCT(b INT)[]), invoke(lambda v: v, 1), [x FOR x IN l IF x > 1], coalesce(a, b), if(a, 1, 2), nullif(a, b), ifnull(a, b)`,
		`SELECT a LIKE 'b' ESCAPE '!', a NOT ILIKE 'b', a SIMILAR TO 'c', a GLOB 'd', a ~ 'e', a !~ 'e', a COLLATE nocase, a IS DISTINCT FROM b, -a, 5!, a // 2, a ^ 2`,
		`SELECT a AT TIME ZONE 'UTC', extract(year FROM a), INTERVAL 1 DAY, INTERVAL (a) WEEK, current_date, now(), date(a), position(a IN b), trim(BOTH 'a' FROM b), substring(a FROM 2)`,
		`SELECT count(*), sum(DISTINCT a) FILTER (b), list(a ORDER BY b DESC), percentile_cont(0.5) WITHIN GROUP (ORDER BY a), grouping(a) FROM t GROUP BY CUBE (a) HAVING true`,
		`SELECT lag(a IGNORE NULLS) OVER w, sum(a) OVER (ORDER BY b ASC RANGE 1 PRECEDING) FROM t WINDOW w AS (PARTITION BY a) QUALIFY true LIMIT 5% OFFSET 1`,
		`SELECT DISTINCT ON (a) * EXCLUDE (b) REPLACE (1 AS c), unnest(l) FROM t ASOF JOIN u USING (a), LATERAL (VALUES (1)), json_each(a), range(2) USING SAMPLE 1`,
		`WITH RECURSIVE r AS (SELECT 1 UNION ALL FROM r) FROM r UNPIVOT (a FOR b IN (c)) EXCEPT FROM unnest([1]) WITH ORDINALITY`,
	} {
		tree, err := sqltree.Parse(t.Context(), db, query)
		if err == nil {
			err = Check(tree)
		}
		if err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}

// An upgrade of DuckDB can change what a listed name does.
func TestFunctions_ReadNoStateOfDuckDB(t *testing.T) {
	rows, err := open(t).QueryContext(t.Context(), `
		SELECT DISTINCT lower(function_name) FROM duckdb_functions()
		WHERE has_side_effects OR stability <> 'CONSISTENT' OR regexp_matches(macro_definition, 'duckdb_|pragma_|pg_catalog|current_setting|sleep')`)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	known := setOf(`error random uuid uuidv4 uuidv7 gen_random_uuid
		now today current_date get_current_time get_current_timestamp transaction_timestamp`)
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil || functions[name] && !known[name] {
			t.Errorf("%s is allowed (%v)", name, err)
		}
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
}

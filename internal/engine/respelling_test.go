package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/internal/store"
)

// respelled are flows in which $j stands for a column of JSON.
var respelled = []string{
	"AS SELECT p.k, sum(p.n) n FROM (SELECT from_json($j, 'k STRING, n DECIMAL(9,2), t TIMESTAMP') p FROM STREAM raw) GROUP BY 1",
	"AS SELECT max(size(from_json(trim($j), 'ARRAY<STRUCT<k: INT>>'))) n FROM STREAM raw",
	"AS SELECT max(from_json(from_json($j, 'm STRING').m, 'MAP<STRING, INT>').n) n FROM STREAM raw",
	"AS SELECT max(from_json($j, 'a ARRAY<STRUCT<t: TIMESTAMP>>', map('timestampFormat', 'dd/MM/yyyy')).a[0].t) t FROM STREAM raw",
	"AS SELECT max(levenshtein($j, 'a')) most, min(length(value)) shortest, min(levenshtein($j, 'a')) least FROM STREAM raw",
	"AS SELECT DISTINCT from_json($j, 'k STRING').k FROM STREAM raw",
	"AS SELECT median(length($j)) n FROM STREAM raw",
	"; CREATE FLOW $t AS AUTO CDC INTO $t FROM (SELECT DISTINCT substr($j, 8, 1) k, length(value) n FROM STREAM raw) " +
		"KEYS (k) SEQUENCE BY n STORED AS SCD TYPE 2",
}

// A release that translates a function anew leaves a flow's fingerprint as it is. Here
// each table old_N is edited to its twin's text, and given the twin's fingerprint.
func TestState_OutlastsANewTranslation(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	define := func(column string) {
		sql := "CREATE OR REFRESH STREAMING TABLE raw AS SELECT value FROM STREAM read_files('in', format => 'text');\n"
		for i, flow := range respelled {
			for name, j := range map[string]string{"old": column, "twin": "value"} {
				sql += strings.NewReplacer("$j", j, "$t", fmt.Sprint(name, "_", i)).Replace("CREATE OR REFRESH STREAMING TABLE $t " + flow + ";\n")
			}
		}
		w.write("p.sql", sql)
	}
	define("concat(value, '')")
	w.write("in/1.txt", `{"k": "a", "n": 1.5, "m": "{\"n\": 9}", "a": [{"t": "02/01/2030"}]}`+"\n[{}, {}]\n")
	w.ok(w.run("", store.Run{}))

	define("value")
	conn := must(pgx.Connect(ctx, w.catalogURL))(t)
	defer conn.Close(ctx)
	must(conn.Exec(ctx, `UPDATE flows old SET state = old.state || jsonb_build_object('fingerprint', twin.state->'fingerprint')
		FROM flows twin WHERE old.name LIKE '%old\_%' AND twin.name = replace(old.name, 'old_', 'twin_')`))(t)
	for _, file := range []string{"in/2.txt", "in/3.txt"} { // the second run reads what the first has renamed
		w.write(file, `{"k": "a", "n": 2}`+"\n"+`{"k": "b"}`+"\n")
		w.ok(w.run("", store.Run{}))
	}
	for i := range respelled {
		w.expect(fmt.Sprintf("FROM old_%d ORDER BY ALL", i), must(w.query(fmt.Sprintf("FROM twin_%d ORDER BY ALL", i)))(t))
	}
	w.expect("FROM old_0 WHERE k = 'a'", "a | 5.50\n")
}

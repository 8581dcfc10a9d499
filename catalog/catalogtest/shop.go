package catalogtest

import (
	"encoding/json"
	"fmt"

	"sluice/internal/store"
)

// Hidden is in every value, and in every name but shop.gold.sales_south, that
// the north team must never see.
const Hidden = "classified"

// Shop fills a stack with a table of sales, and a view over a view of it for
// each of two regions. The group north_team is granted shop.gold.sales_north
// and nothing else. South is the SQL for the other region's rows, by default
// two; it has the columns id, region, customer, amount and day.
func (s *Stack) Shop(south ...string) {
	s.t.Helper()
	const table = "shop.silver." + Hidden + "_sales"
	rows := func(values string) string {
		return fmt.Sprintf(`SELECT id::BIGINT AS id, region, customer, amount::DECIMAL(10, 2) AS amount, day::DATE AS day,
			'%s margin' AS %[1]s_margin, 7 AS __sluice_sequence FROM (%s) t(id, region, customer, amount, day)`, Hidden, values)
	}
	south = append(south, `VALUES (3, 'south', 'classified one', 987654.32, '1987-06-05'), (4, 'south', 'classified two', 5, '1987-06-06')`)
	s.Append(table, rows(`VALUES (1, 'north', '11', 10.50, '2025-01-01') UNION ALL `+south[0]))
	sales := s.Append(table, rows(`VALUES (2, 'north', '22', 20.25, '2025-01-02')`))

	quarantine, err := s.Store.EnsureHiddenTable(s.t.Context(), sales, store.QuarantineRole)
	s.Must(err)
	s.AppendTo(quarantine, `SELECT TIMESTAMPTZ '2025-01-03' AS quarantined_at, 'load' AS flow,
		'not a number: classified' AS reason, 'a.csv' AS origin, 9::BIGINT AS line, 'classified record' AS record`)
	s.Must(s.Store.Log(s.t.Context(), s.pipeline.ID, store.Event{
		Level: store.Warn, Type: "flow_progress", Flow: "load", Message: "classified event", Details: json.RawMessage(`{"rows": 4}`),
	}))

	const columns, all = "id BIGINT, region STRING, customer STRING, amount DECIMAL(10,2), day DATE", "shop.gold." + Hidden + "_all"
	s.View(all, columns, "SELECT id, region, customer, amount, day FROM "+table,
		store.Derivation{Input: table, Columns: map[string][]string{"amount": {"amount"}}})
	for _, region := range []string{"north", "south"} {
		s.View("shop.gold.sales_"+region, columns, "SELECT * FROM "+all+" WHERE region = '"+region+"'", store.Derivation{Input: all})
	}
	s.Declare(store.DeclaredDataset{Name: "shop.gold." + Hidden + "_private", Kind: store.StreamingTable, Private: true})
	s.Append("shop.gold."+Hidden+"_private", "SELECT 'classified private' AS note")
	s.Declare(store.DeclaredDataset{Name: "shop.gold." + Hidden + "_sink", Kind: store.Sink})

	s.Must(s.Admin.AddMembers(s.t.Context(), "north_team"))
	s.Exec("GRANT SELECT ON VIEW shop.gold.sales_north TO north_team")
}

package wire_test

import "testing"

func BenchmarkQuery(b *testing.B) {
	const million = `SELECT i, 'name ' || i, (i / 100)::DECIMAL(12, 2), i / 7, TIMESTAMPTZ '2025-01-01' + to_seconds(i) FROM range(1000000) t(i)`
	conn := start(b).connect("north").PgConn()
	for _, c := range []struct {
		name, sql string
		format    int16
	}{
		{"trivial", "SELECT 1", 0}, {"view", "SELECT count(*) FROM sales_north", 0},
		{"million rows as text", million, 0}, {"million rows in binary", million, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := conn.ExecParams(b.Context(), c.sql, nil, nil, nil, []int16{c.format}).Close(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

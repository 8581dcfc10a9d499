package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"sluice/internal/duck"
)

func TestReferee_AcceptsOnlyEqualTables(t *testing.T) {
	db, err := duck.Open(t.Context(), duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	readings := table{name: "readings", varying: []string{"seen"}}
	sight := func(name system, query string) sighting {
		file := filepath.Join(t.TempDir(), "part.parquet")
		if _, err := db.ExecContext(t.Context(), fmt.Sprintf("COPY (%s) TO %s", query, duck.String(file))); err != nil {
			t.Fatal(err)
		}
		d, err := readings.digest(t.Context(), db, []string{file})
		if err != nil {
			t.Fatal(err)
		}
		return sighting{name, d}
	}
	results := referee{}
	if err := results.agree(readings, sight(sluice, "FROM (VALUES (1, 'a', 5), (2, 'b', 5)) t(id, place, seen)")); err != nil {
		t.Fatal(err)
	}
	for query, equal := range map[string]bool{
		"FROM (VALUES ('b', 2::BIGINT, 9), ('a', 1, 8)) t(place, id, seen)":           true,
		"FROM (VALUES (1, 'a', 5, 0), (2, 'b', 5, 0)) t(id, place, seen, __sluice_x)": true,
		"FROM (VALUES (1, 'b', 5), (2, 'a', 5)) t(id, place, seen)":                   false,
		"FROM (VALUES (1, 'a', 5), (2, 'b', NULL)) t(id, place, seen)":                false,
		"FROM (VALUES (1, 'a', 5), (2, 'b', 5), (2, 'b', 5)) t(id, place, seen)":      false,
		"FROM (VALUES (1, 'a', 5), (2, 'b', 5)) t(id, region, seen)":                  false,
		"FROM (VALUES (1, 'a', 5)) t(id, place, seen) LIMIT 0":                        false,
	} {
		if err := results.agree(readings, sight(spark, query)); (err == nil) != equal {
			t.Errorf("%s: got %v, want equal = %t", query, err, equal)
		}
	}
}

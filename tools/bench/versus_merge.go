package main

import (
	"context"
	"fmt"
	"os"

	"sluice/internal/duck"
)

const (
	mergeRows   = 10_000_000
	changedKeys = 1000
	// accountsFile has every step-th key. Changes are thus spread over the whole
	// table, and touch every file of it.
	accountsFile = `COPY (
		SELECT id, 'Account ' || id AS name, 'Region ' || (hash(id) %% 50) AS region,
			((hash(id, %[1]d) %% 10000000) / 100)::DECIMAL(18,2) AS balance, %[1]d::BIGINT AS changed_at
		FROM range(%[1]d, %[2]d, %[3]d) AS keys(id)
	) TO %[4]s`
)

func versusMerge(ctx context.Context, s settings) error {
	for _, scd := range []string{"1", "2"} {
		if err := timeMerges(ctx, s, scd); err != nil {
			return err
		}
	}
	return nil
}

func timeMerges(ctx context.Context, s settings, scd string) error {
	landing, err := newScratch(s)
	if err != nil {
		return err
	}
	defer landing.remove()
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	rows := max(changedKeys, s.scaled(mergeRows))
	land := func(number, step int) error {
		_, err := db.ExecContext(ctx, fmt.Sprintf(accountsFile, number, rows, step, duck.String(landing.path(fmt.Sprintf("%04d.parquet", number)))))
		return err
	}
	if err := land(0, 1); err != nil {
		return err
	}
	took := compare(fmt.Sprintf("%d changed keys into %d rows, SCD %s", changedKeys, rows, scd), seconds, map[system]float64{spark: 3})
	err = series{
		workload: workload{
			name: "merge", pipeline: "programs/merge", catalog: "merge", tables: []table{{name: "main.accounts"}},
			settings: map[string]string{"landing": landing.path(), "scd": scd},
			prepare:  func(_ context.Context, st *stack) error { return os.CopyFS(st.path(), programs) },
		},
		land:   func(n int) error { return land(1+n, rows/changedKeys) },
		update: took, results: referee{},
	}.run(ctx, s, 0)
	if err == nil {
		printComparisons(took)
	}
	return err
}

package main

import "context"

// A series loads a table in Sluice and in Spark, and then gives both one new
// file after another.
type series struct {
	workload workload
	land     func(n int) error
	// load is nil if the first load is not to be timed.
	load    *comparison
	update  comparison
	results referee
}

func (r series) run(ctx context.Context, s settings, round int) error {
	systems, sites := s.among(sluice, spark), map[system]site{}
	step := func(turn int, row *comparison) error {
		for _, name := range inTurn(systems, turn) {
			work := func() error { return sites[name].do(ctx, runAll) }
			if err := timeIf(row, name, work); err != nil {
				return err
			}
		}
		return nil
	}
	for _, name := range systems {
		at, err := s.arena.open(ctx, s, name, r.workload)
		if err != nil {
			return err
		}
		defer at.close()
		sites[name] = at
	}
	if err := step(round, r.load); err != nil {
		return err
	}
	for n := range 1 + s.repeats {
		row := &r.update
		if n == 0 {
			row = nil // the first warms up Spark's MERGE
		}
		if err := r.land(n); err != nil {
			return err
		}
		if err := step(n, row); err != nil {
			return err
		}
	}
	for _, name := range systems {
		if err := r.results.check(ctx, name, sites[name], r.workload.tables); err != nil {
			return err
		}
	}
	return nil
}

func timeIf(row *comparison, name system, work func() error) error {
	if row == nil {
		return work()
	}
	return row.time(name, work)
}

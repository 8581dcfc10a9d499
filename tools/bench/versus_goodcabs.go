package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sluice/internal/localstack/usercache"
	"sluice/tools/sluice/traffic"
)

const largeFactor = 100

// cabsInput is a landing folder in the user's cache.
type cabsInput struct{ traffic.GoodCabs }

func cachedCabs(ctx context.Context, perDay int) (cabsInput, error) {
	input := cabsInput{traffic.GoodCabs{Seed: seed, TripsPerDay: perDay}}
	dir, err := usercache.Install(ctx, fmt.Sprintf("bench-goodcabs-%dx%d", cabDays, perDay), func(dir string) error {
		input.Landing = dir
		return input.LandDays(cabDays)
	})
	if err != nil {
		return input, err
	}
	input.Landing = dir
	return input, input.reset()
}

// reset removes the days that a run has added.
func (c cabsInput) reset() error {
	exports, err := filepath.Glob(filepath.Join(c.Landing, "trips", "*.csv"))
	for _, export := range exports[min(cabDays, len(exports)):] {
		err = errors.Join(err, os.Remove(export))
	}
	return err
}

func (c cabsInput) landNext(n int) error {
	_, err := c.LandDay(cabDays + n)
	return err
}

func (c cabsInput) workload() workload {
	varying := []string{"file_name", "ingest_datetime", "bronze_ingest_timestamp", "silver_processed_timestamp"}
	w := workload{name: "goodcabs", pipeline: "examples/goodcabs", catalog: "transportation", settings: map[string]string{"landing": c.Landing}}
	for _, name := range []string{"bronze.city", "bronze.trips", "silver.city", "silver.calendar", "silver.trips"} {
		w.tables = append(w.tables, table{name: name, varying: varying})
	}
	return w
}

func versusCold(ctx context.Context, s settings) error {
	input, err := cachedCabs(ctx, s.scaled(tripsPerDay))
	if err != nil {
		return err
	}
	took := compare(fmt.Sprintf("GoodCabs from nothing, whole process, %d trips", cabDays*input.TripsPerDay), seconds, map[system]float64{spark: 5})
	results := referee{}
	for round := range s.rounds {
		for _, name := range inTurn(s.among(sluice, spark), round) {
			timeCold := coldPeer
			if name == sluice {
				timeCold = coldSluice
			}
			if err := timeCold(ctx, s, input.workload(), took, results); err != nil {
				return err
			}
		}
	}
	printComparisons(took)
	return nil
}

// coldSluice has no stack up, so the command makes, starts and stops one.
func coldSluice(ctx context.Context, s settings, w workload, took comparison, results referee) error {
	st, err := newStack(s)
	if err != nil {
		return err
	}
	defer st.close()
	at := sluiceSite{st, w}
	if err := took.time(sluice, func() error { return at.do(ctx, runAll) }); err != nil {
		return err
	}
	return results.check(ctx, sluice, at, w.tables)
}

// coldPeer times a new Spark from its start to its last commit.
func coldPeer(ctx context.Context, s settings, w workload, took comparison, results referee) error {
	p, err := installPeer(ctx, s, spark)
	if err != nil {
		return err
	}
	defer p.close()
	var at site
	err = took.time(spark, func() (err error) {
		if at, err = openPeerSite(ctx, s, p, w); err != nil {
			return err
		}
		return at.do(ctx, runAll)
	})
	if at != nil {
		defer at.close()
	}
	if err != nil {
		return err
	}
	return results.check(ctx, spark, at, w.tables)
}

func versusLarge(ctx context.Context, s settings) error {
	small, err := cachedCabs(ctx, s.scaled(tripsPerDay))
	if err != nil {
		return err
	}
	input, err := cachedCabs(ctx, s.scaled(largeFactor*tripsPerDay))
	if err != nil {
		return err
	}
	if err := s.arena.warmUp(ctx, s, s.among(spark), small.workload()); err != nil {
		return err
	}
	load := compare(fmt.Sprintf("GoodCabs with %d trips, warm", cabDays*input.TripsPerDay), seconds, map[system]float64{spark: 3})
	oneFile := compare(fmt.Sprintf("One new file of %d trips into those", input.TripsPerDay), seconds, map[system]float64{spark: 10})
	series := series{input.workload(), input.landNext, &load, oneFile, referee{}}
	for round := range s.rounds {
		if err := errors.Join(series.run(ctx, s, round), input.reset()); err != nil {
			return err
		}
	}
	printComparisons(load, oneFile)
	return nil
}

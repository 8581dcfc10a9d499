package main

import (
	"context"
	"fmt"

	"sluice/tools/sluice/traffic"
)

const (
	seed        = 1
	cabDays     = 148
	tripsPerDay = 2473
)

// cabs is the GoodCabs example on a stack.
type cabs struct {
	*stack
	traffic.GoodCabs
	days int
}

func landCabs(s *stack, perDay int) (*cabs, error) {
	c := &cabs{s, traffic.GoodCabs{Seed: seed, Landing: s.path("examples", "goodcabs", "landing"), TripsPerDay: perDay}, cabDays}
	return c, c.LandDays(c.days)
}

// run times `sluice run`, and then checks that each trip is there once.
func (c *cabs) run(ctx context.Context, t *times) error {
	if err := t.measure(func() error { return c.do(ctx, "run", c.path("examples", "goodcabs")) }); err != nil {
		return err
	}
	return c.expect(ctx, "SELECT count(*) FROM transportation.silver.trips", fmt.Sprint(c.days*c.TripsPerDay))
}

func (c *cabs) runNextDay(ctx context.Context, t *times) error {
	if _, err := c.LandDay(c.days); err != nil {
		return err
	}
	c.days++
	return c.run(ctx, t)
}

func goodCabs(ctx context.Context, s settings) error {
	var full, oneFile, nothing times
	var memory memoryUse
	for range s.repeats {
		err := withStack(ctx, s, func(st *stack) error {
			c, err := landCabs(st, tripsPerDay)
			if err != nil {
				return err
			}
			peak := peakMemory(st.PID)
			err = c.run(ctx, &full)
			if memory = memory.max(peak()); err != nil {
				return err
			}
			if err := c.runNextDay(ctx, &oneFile); err != nil {
				return err
			}
			return c.run(ctx, &nothing)
		})
		if err != nil {
			return err
		}
	}
	report(fmt.Sprintf("GoodCabs, %d files and %d trips, with the stack up", cabDays, cabDays*tripsPerDay), full.String())
	report("Peak memory meanwhile", memory.String())
	report("One new file, with two corrected trips", oneFile.String())
	report("Nothing new", nothing.String())
	return nil
}

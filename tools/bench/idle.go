package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sluice/tools/sluice/traffic"
)

const (
	idlePipelines = 10
	// The pipelines are left alone for one period, and then measured for one in each round.
	idlePeriodSeconds = 15
	idleTargetPercent = 3
)

func idle(ctx context.Context, s settings) error {
	if len(s.among(sluice)) == 0 {
		return nil
	}
	if err := s.arena.startServices(ctx, s); err != nil {
		return err
	}
	return withStack(ctx, s, func(st *stack) error {
		if err := startIdlePipelines(ctx, st); err != nil {
			return err
		}
		percent := func(share float64) string { return fmt.Sprintf("%.1f%%", share) }
		used := compare(fmt.Sprintf("%d idle continuous pipelines: share of a core, all processes", idlePipelines), percent, nil)
		period := time.Duration(max(2, s.scaled(idlePeriodSeconds))) * time.Second
		time.Sleep(period)
		for range s.rounds {
			before := cpuTime(st.PID)
			time.Sleep(period)
			used.add(sluice, 100*(cpuTime(st.PID)-before).Seconds()/period.Seconds())
		}
		if err := feedIdlePipelines(ctx, st, 2); err != nil { // a pipeline that had died would be cheap
			return err
		}
		cells := used.cells()
		cells[len(cells)-1] = fmt.Sprintf("under %d%%: %s", idleTargetPercent, verdict(median(used.samples[sluice]) < idleTargetPercent))
		printRow(comparedHeader, cells...)
		return nil
	})
}

// startIdlePipelines has half of them read Kafka and half a folder.
func startIdlePipelines(ctx context.Context, st *stack) error {
	if err := errors.Join(os.Mkdir(st.path("landing"), 0o755), landIdleRow(ctx, st, 1)); err != nil {
		return err
	}
	sources := []string{
		fmt.Sprintf("read_kafka(bootstrapServers => '%s', subscribe => 'idle')", st.arena.brokers),
		fmt.Sprintf("read_files('%s', format => 'json')", st.path("landing")),
	}
	for n := range idlePipelines {
		name := fmt.Sprintf("idle%d", n)
		err := errors.Join(os.Mkdir(st.path(name), 0o755),
			os.WriteFile(st.path(name, "pipeline.yml"), fmt.Appendf(nil, "name: %[1]s\ncatalog: %[1]s\nschema: main\nmode: continuous\n", name), 0o644),
			os.WriteFile(st.path(name, "events.sql"), []byte("CREATE OR REFRESH STREAMING TABLE events AS SELECT * FROM STREAM "+sources[n%2]), 0o644))
		if err != nil {
			return err
		}
		if err := st.do(ctx, "start", st.path(name)); err != nil {
			return err
		}
	}
	return awaitIdleRows(ctx, st, 1)
}

func feedIdlePipelines(ctx context.Context, st *stack, row int) error {
	if err := landIdleRow(ctx, st, row); err != nil {
		return err
	}
	return awaitIdleRows(ctx, st, row)
}

func landIdleRow(ctx context.Context, st *stack, row int) error {
	producer, err := traffic.NewProducer(st.arena.brokers)
	if err != nil {
		return err
	}
	defer producer.Close()
	text := fmt.Appendf(nil, "{\"row\": %d}\n", row)
	return errors.Join(producer.Send(ctx, "idle", []traffic.Message{{Value: text}}), os.WriteFile(st.path("landing", fmt.Sprintf("%d.json", row)), text, 0o644))
}

func awaitIdleRows(ctx context.Context, st *stack, rows int) error {
	deadline := time.Now().Add(time.Minute)
	for n := 0; n < idlePipelines; {
		err := st.expect(ctx, fmt.Sprintf("SELECT count(*) FROM idle%d.main.events", n), fmt.Sprint(rows))
		switch {
		case err == nil:
			n++
		case time.Now().After(deadline) || ctx.Err() != nil:
			return err
		default:
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil
}

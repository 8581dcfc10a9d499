package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"time"
)

const (
	highValueAlerts = "gold.high_value_transactions_alert"
	watermarkDelay  = 5 * time.Minute
	// warmUpShare is how many times smaller the peers' warm-up is than the real input.
	warmUpShare = 10
)

// finGuardOn is FinGuard, without its mails, on one topic of the arena's broker.
// The transactions' times end at last.
func (a *arena) finGuardOn(topic, watchlist string, last time.Time) (workload, error) {
	bank, err := url.Parse(a.bankURL)
	if err != nil {
		return workload{}, err
	}
	password, _ := bank.User.Password()
	jdbc := fmt.Sprintf("jdbc:postgresql://%s%s?%s", bank.Host, bank.Path, url.Values{"user": {bank.User.Username()}, "password": {password}}.Encode())
	// Flink closes every window when its input ends; the others go by the watermark.
	closed := fmt.Sprintf("epoch(window_end) < %d", last.Add(-watermarkDelay).Unix())
	return workload{
		name: "finguard", pipeline: "examples/finguard", catalog: "finguard",
		settings:     map[string]string{"brokers": a.brokers, "topic": topic, "watchlist": watchlist},
		peerSettings: map[string]string{"bank": jdbc, "rocksdb": strconv.FormatBool(a.rocksDB)},
		prepare: func(ctx context.Context, st *stack) error {
			if err := os.RemoveAll(st.path("examples", "finguard", "alerts")); err != nil {
				return err
			}
			return loadCustomers(ctx, st, a.bankURL)
		},
		tables: []table{
			{name: "bronze.transactions", varying: []string{"ingestion_timestamp"}},
			{name: "bronze.fraud_watchlist", varying: []string{"ingestion_timestamp", "source_file"}},
			{name: "silver.transactions"},
			{name: "silver.fraud_watchlist", varying: []string{"source_file"}},
			{name: highValueAlerts, varying: []string{"alert_timestamp"}},
			{name: "gold.fraud_card_alert", varying: []string{"alert_timestamp"}},
			{name: "gold.transaction_count_by_minute", where: closed},
			{name: "gold.transaction_count_by_minute_sliding_window", where: closed},
		},
	}, nil
}

// withBacklog fills a new topic with 1,000 seconds of transactions. A smaller
// backlog has fewer in each second, so that its windows still close.
func (a *arena) withBacklog(ctx context.Context, watchlist string, first time.Time, eachSecond int) (workload, error) {
	topic := newTopic()
	progress("producing %d messages", backlogSeconds*eachSecond)
	if err := produceBacklog(ctx, a.brokers, topic, first, eachSecond); err != nil {
		return workload{}, err
	}
	return a.finGuardOn(topic, watchlist, first.Add((backlogSeconds-1)*time.Second))
}

func newTopic() string { return fmt.Sprintf("transactions_%d", time.Now().UnixNano()) }

// finGuardStage is a watchlist with one card, listed from first on, and the
// systems, warm.
type finGuardStage struct {
	scratch
	first   time.Time
	systems []system
}

func withFinGuard(ctx context.Context, s settings, work func(finGuardStage) error) error {
	if err := s.arena.startServices(ctx, s); err != nil {
		return err
	}
	watchlist, err := newScratch(s)
	if err != nil {
		return err
	}
	defer watchlist.remove()
	stage := finGuardStage{watchlist, time.Now().Add(-backlogSeconds * time.Second), s.among(sluice, spark, flink)}
	if err := finGuard.LandListing(watchlist.path(), stage.first); err != nil {
		return err
	}
	if s.warmUp && !s.arena.warmForFinGuard {
		small, err := s.arena.withBacklog(ctx, watchlist.path(), stage.first, s.scaled(perSecond/warmUpShare))
		if err != nil {
			return err
		}
		if err := s.arena.warmUp(ctx, s, stage.systems, small); err != nil {
			return err
		}
		s.arena.warmForFinGuard = true
	}
	return work(stage)
}

func versusBacklog(ctx context.Context, s settings) error {
	return withFinGuard(ctx, s, func(stage finGuardStage) error {
		w, err := s.arena.withBacklog(ctx, stage.path(), stage.first, s.scaled(perSecond))
		if err != nil {
			return err
		}
		messages := backlogSeconds * s.scaled(perSecond)
		rate := func(took float64) string { return fmt.Sprintf("%.0f/s", float64(messages)/took) }
		speed := compare(fmt.Sprintf("FinGuard, a backlog of %d messages, all tables", messages), rate, map[system]float64{spark: 2, flink: 2})
		memory := compare("Peak memory meanwhile, all processes", megabytes, map[system]float64{spark: 3})
		results := referee{}
		for round := range s.rounds {
			for _, name := range inTurn(stage.systems, round) {
				err := s.arena.with(ctx, s, name, w, func(at site) error {
					peak := samplePeak(at.memory)
					err := speed.time(name, func() error { return at.do(ctx, runAll) })
					used := peak()
					if err != nil {
						return err
					}
					memory.add(name, float64(used.stack))
					return results.check(ctx, name, at, w.tables)
				})
				if err != nil {
					return err
				}
			}
		}
		printComparisons(speed, memory)
		return nil
	})
}

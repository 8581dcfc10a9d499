package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/internal/duck"
	"sluice/tools/sluice/traffic"
)

// liveWarmUpSeconds lets the peers' JVMs compile the code of small batches.
const liveWarmUpSeconds = 20

// liveRun is one system's turn at a stream.
type liveRun struct {
	producer traffic.Producer
	topic    string
	seconds  [][]traffic.Message
	sent     *sendTimes
	// inFiles are the alerts' latencies to a reader of the table's folder. So are
	// queryable, except for Sluice, which is asked over the Postgres protocol.
	inFiles, queryable times
}

// percentileRows are the rows for the median and the tail of one latency.
type percentileRows map[float64]comparison

func comparePercentiles(work string, targets map[system]float64) percentileRows {
	return percentileRows{0.5: compare(work+", p50", seconds, targets), 0.99: compare(work+", p99", seconds, targets)}
}

func (rows percentileRows) add(name system, latencies times) {
	for quantile, row := range rows {
		row.add(name, latencies.quantile(quantile).Seconds())
	}
}

func versusLatency(ctx context.Context, s settings) error {
	return withFinGuard(ctx, s, func(stage finGuardStage) error {
		producer, err := traffic.NewProducer(s.arena.brokers)
		if err != nil {
			return err
		}
		defer producer.Close()
		warmUp := max(2, s.scaled(liveWarmUpSeconds))
		input := liveSeconds(stage.first, warmUp+max(3, s.scaled(measuredSeconds)))
		queryable := comparePercentiles(fmt.Sprintf("FinGuard at %d a second: produce to a queryable gold alert", perSecond), map[system]float64{spark: 20, flink: 2})
		inDelta := comparePercentiles("The same, to a Delta reader, at `publish_interval` 1 s", map[system]float64{spark: 1})
		results := referee{}
		for round := range s.rounds {
			for _, name := range inTurn(stage.systems, round) {
				run := liveRun{producer: producer, topic: newTopic(), seconds: input, sent: newSendTimes(warmUp)}
				if err := run.timeAndCheck(ctx, s, stage, name, results); err != nil {
					return err
				}
				queryable.add(name, run.queryable)
				if name != flink {
					inDelta.add(name, run.inFiles)
				}
			}
		}
		printComparisons(queryable[0.5], queryable[0.99], inDelta[0.5], inDelta[0.99])
		return nil
	})
}

// forLiveRuns publishes each second, and lets the tables differ in what Kafka
// adds to a message, as each run has its own topic.
func forLiveRuns(w workload) workload {
	prepare := w.prepare
	w.prepare = func(ctx context.Context, st *stack) error {
		path := st.path(w.pipeline, "pipeline.yml")
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, append(text, "publish_interval: 1s\n"...), 0o644); err != nil {
			return err
		}
		return prepare(ctx, st)
	}
	for i, t := range w.tables {
		w.tables[i].varying = append(t.varying, "topic", "offset", "timestamp", "kafka_topic", "kafka_offset", "kafka_timestamp")
		w.tables[i].mayBeEmpty = t.where != "" // no window closes so soon
	}
	return w
}

func (r *liveRun) timeAndCheck(ctx context.Context, s settings, stage finGuardStage, name system, results referee) error {
	w, err := s.arena.finGuardOn(r.topic, stage.path(), stage.first)
	if err != nil {
		return err
	}
	w = forLiveRuns(w)
	// These make the topic, and give every table but the windows its first rows.
	if err := r.producer.Send(ctx, r.topic, finGuard.Transactions(stage.first.Add(-time.Second), perSecond)); err != nil {
		return err
	}
	return s.arena.with(ctx, s, name, w, func(at site) error {
		if err := at.do(ctx, prepareStream); err != nil {
			return err
		}
		letRest()
		if err := at.do(ctx, startStream); err != nil {
			return err
		}
		if err := r.stream(ctx, at); err != nil {
			return err
		}
		if len(r.queryable) != len(r.inFiles) {
			return fmt.Errorf("queries saw %d alerts and the files had %d", len(r.queryable), len(r.inFiles))
		}
		if err := results.agree(table{name: "the list of timed alerts"}, sighting{name, digest{rows: int64(len(r.inFiles))}}); err != nil {
			return err
		}
		return results.check(ctx, name, at, w.tables)
	})
}

func (r *liveRun) stream(ctx context.Context, at site) error {
	alerts, err := at.files(highValueAlerts)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	group.Go(func() error {
		defer close(done)
		if err := produce(ctx, r.producer, r.topic, r.seconds, r.sent); err != nil {
			return err
		}
		return at.do(ctx, finishStream)
	})
	group.Go(func() (err error) {
		r.inFiles, err = watchFiles(ctx, alerts, r.sent, done)
		return err
	})
	ours, answersQueries := at.(sluiceSite)
	if answersQueries {
		group.Go(func() (err error) {
			r.queryable, err = watchAlerts(ctx, ours.stack, r.sent, done)
			return err
		})
	}
	if err = group.Wait(); !answersQueries {
		r.queryable = r.inFiles
	}
	return err
}

// watchFiles notes when each file appears, and reads them only afterwards, so
// that the reading takes no time from the stream.
func watchFiles(ctx context.Context, list fileList, sent *sendTimes, done <-chan struct{}) (times, error) {
	appeared := map[string]time.Time{}
	var inOrder []string
	for last := false; !last; {
		last = pause(done)
		files, err := list.live()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if appeared[file].IsZero() {
				appeared[file], inOrder = time.Now(), append(inOrder, file)
			}
		}
	}
	return latenciesIn(ctx, inOrder, appeared, sent)
}

// latenciesIn takes the first file that had each alert, as compaction copies it to others.
func latenciesIn(ctx context.Context, files []string, appeared map[string]time.Time, sent *sendTimes) (latencies times, err error) {
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, "SELECT transaction_id, min(file_index)::BIGINT FROM "+readParquet(files)+" GROUP BY ALL")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var transaction string
		var file int
		if err := rows.Scan(&transaction, &file); err != nil {
			return nil, err
		}
		sent.since(transaction, appeared[files[file]], &latencies)
	}
	return latencies, rows.Err()
}

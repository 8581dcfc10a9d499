package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/internal/engine"
	"sluice/internal/stacktest/kafkatest"
	"sluice/internal/store"
)

const (
	fromFiles = `CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('${landing}', format => 'json', maxFilesPerTrigger => 2,
		schemaHints => 'at TIMESTAMP');`
	fromKafka = `CREATE STREAMING TABLE raw AS SELECT e.* FROM (
		SELECT from_json(CAST(value AS STRING), 'id BIGINT, k BIGINT, seq BIGINT, v BIGINT, at TIMESTAMP') AS e
		FROM STREAM read_kafka(bootstrapServers => '%s', subscribe => 'events', maxOffsetsPerTrigger => 25));`
	downstream = `
		CREATE MATERIALIZED VIEW names AS SELECT * FROM VALUES (0, 'even'), (1, 'odd') AS t(parity, name);
		CREATE STREAMING TABLE clean (CONSTRAINT known EXPECT (id IS NOT NULL) ON VIOLATION DROP ROW, CONSTRAINT small EXPECT (v < 80))
		AS SELECT r.*, n.name FROM STREAM raw r LEFT JOIN names n ON r.k % 2 = n.parity;
		CREATE STREAMING TABLE minutes AS SELECT window(at, '1 minute').start AS minute, name, count(*) AS n, sum(v) AS total
		FROM STREAM clean WATERMARK at DELAY OF INTERVAL 1 SECOND GROUP BY window(at, '1 minute'), name;
		CREATE STREAMING TABLE latest;
		CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM clean KEYS (k) SEQUENCE BY seq;`

	partitions, waves, waveEvents = 5, 3, 120
)

// crewed is a world whose runs have shards.
type crewed struct {
	*world
	// land brings a wave of events, each with its partition or file.
	land func(wave int, events []event)
	runs []store.Run
}

type event struct {
	origin int
	text   string
}

func newCrewed(t *testing.T, source string) *crewed {
	c := &crewed{world: newWorld(t)}
	if source == "files" {
		c.write("flows.sql", fromFiles+downstream)
		c.land = c.landFiles
		return c
	}
	brokers := kafkatest.Start(t, kfake.SeedTopics(partitions, "events"))
	producer := must(kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0}))(t)
	t.Cleanup(producer.Close)
	c.write("flows.sql", fmt.Sprintf(fromKafka, brokers)+downstream)
	c.land = func(_ int, events []event) {
		var messages []*kafka.Message
		for _, e := range events {
			messages = append(messages, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("events"), Partition: int32(e.origin)}, Value: []byte(e.text)})
		}
		kafkatest.Send(t, producer, messages...)
	}
	return c
}

// landFiles moves keys from file to file, and has the second wave's files disagree on
// the type of a new column.
func (c *crewed) landFiles(wave int, events []event) {
	var files [partitions]strings.Builder
	for i, e := range events {
		file := (e.origin + i/50) % partitions
		if extra := []string{"", "", "1", "", "2.5"}[file]; wave == 1 && extra != "" {
			e.text = strings.Replace(e.text, "{", `{"extra": `+extra+", ", 1)
		}
		files[file].WriteString(e.text + "\n")
	}
	for i := range files {
		c.write(fmt.Sprintf("landing/%d-%d.json", wave, i), files[i].String())
	}
}

// randomWave spans minutes in every partition, of which the first is the largest. Many
// changes to a key tie, and some events are broken.
func randomWave(random *rand.Rand, wave int) (events []event) {
	for i := range waveEvents {
		id, k := wave*waveEvents+i, random.IntN(12)
		at := time.Date(2026, 1, 1, 0, 0, 3*id, 0, time.UTC).Format(time.RFC3339)
		text := fmt.Sprintf(`{"id": %d, "k": %d, "seq": %d, "v": %d, "at": %q}`, id, k, wave+random.IntN(2), random.IntN(100), at)
		if broken := random.IntN(25); broken < 2 {
			text = []string{"not JSON", fmt.Sprintf(`{"k": %d, "v": %d}`, k, id)}[broken]
		}
		events = append(events, event{max(0, k%8-3), text})
	}
	return events
}

// background runs work until the function it returns is called.
func (c *crewed) background(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := work(ctx); !errors.Is(err, context.Canceled) {
			c.t.Errorf("ended before it was stopped: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	c.t.Cleanup(stop)
	return stop
}

// start queues a run with that parallelism, and starts its shards from 1 on.
func (c *crewed) start(shards int, run store.Run) (_ store.Run, stopShards []func()) {
	c.write("pipeline.yml", fmt.Sprintf("name: test\ncatalog: c\nschema: s\nparallelism: %d\nconfiguration: {landing: ./landing}\n", shards))
	run = must(c.prepare("", run))(c.t)
	c.runs = append(c.runs, run)
	for shard := 1; shard < shards; shard++ {
		stopShards = append(stopShards, c.background(func(ctx context.Context) error { return c.Serve(ctx, run.PipelineID, shard, func() {}) }))
	}
	return run, stopShards
}

func (c *crewed) runWith(shards int, run store.Run) error {
	run, stopShards := c.start(shards, run)
	for _, stop := range stopShards {
		defer stop()
	}
	return c.Lead(c.t.Context(), run, shards, func() {})
}

// interrupt streams until the first commit of rows, then loses a shard and soon the owner.
func (c *crewed) interrupt(random *rand.Rand, shards int) {
	run, stopShards := c.start(shards, store.Run{Continuous: true})
	stopOwner := c.background(func(ctx context.Context) error { return c.Lead(ctx, run, shards, func() {}) })
	c.eventually("true", func() (string, error) { return fmt.Sprint(c.flow(run, "raw").Read > 0), nil })
	for _, stop := range append(append(stopShards[:1:1], stopOwner), stopShards[1:]...) {
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		stop()
	}
}

func (c *crewed) flow(run store.Run, name string) store.FlowProgress {
	for _, flow := range must(c.Store.Progress(c.t.Context(), run.ID))(c.t) {
		if strings.HasSuffix("."+flow.Flow, "."+name) {
			return flow
		}
	}
	return store.FlowProgress{}
}

// outcome is all that must not depend on parallelism.
func (c *crewed) outcome() string {
	var text strings.Builder
	for _, table := range []string{"raw", "clean", "minutes", "latest"} {
		fmt.Fprintf(&text, "%s\n%s", table, must(c.query("FROM "+table))(c.t))
		text.WriteString(must(c.query("SELECT flow, reason, line, record FROM quarantine('c.s." + table + "')"))(c.t))
	}
	for _, name := range []string{"raw", "clean"} {
		var total store.Counters
		for _, run := range c.runs {
			total = total.Plus(c.flow(run, name).Counters)
		}
		fmt.Fprintln(&text, name, total.Read, total.Written, total.Quarantined, total.Expectations)
	}
	return text.String()
}

// busyShards counts those that have had rows of a flow in some run.
func (c *crewed) busyShards(flow string) int {
	busy := map[int]bool{}
	for _, run := range c.runs {
		for _, shard := range c.flow(run, flow).Shards {
			if shard.Read > 0 {
				busy[shard.Shard] = true
			}
		}
	}
	return len(busy)
}

func TestParallelism_ChangesNoResult(t *testing.T) {
	const seed = 7
	for _, source := range []string{"files", "kafka"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			play := func(t *testing.T, interrupted bool, shards ...int) *crewed {
				c, data, faults := newCrewed(t, source), rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
				for wave := range waves {
					c.land(wave, randomWave(data, wave))
					if interrupted {
						c.interrupt(faults, 2+faults.IntN(3))
					}
					c.ok(c.runWith(shards[wave%len(shards)], store.Run{}))
				}
				return c
			}
			alone := play(t, false, 1)
			want := alone.outcome()
			if closed := must(alone.query("SELECT count(*) > 20, (SELECT count(*) FROM quarantine('c.s.minutes')) FROM minutes"))(t); closed != "true | 0\n" {
				t.Fatalf("enough windows, and late rows: %s", closed)
			}
			for name, shards := range map[string][]int{"two": {2}, "three": {3}, "changing": {3, 1, 2}} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					c := play(t, len(shards) > 1, shards...)
					if got := c.outcome(); got != want {
						t.Errorf("with seed %d:\n%s\nwithout shards:\n%s", seed, got, want)
					}
					if raw, clean := c.busyShards("raw"), c.busyShards("clean"); len(shards) == 1 && (raw != shards[0] || clean != shards[0]) {
						t.Errorf("%d shards had rows of raw, and %d of clean", raw, clean)
					}
				})
			}
		})
	}
}

func TestParallelism_RefreshesAndFailsAsWithoutShards(t *testing.T) {
	t.Parallel()
	c := &crewed{world: newWorld(t)}
	c.write("flows.sql", `
		CREATE STREAMING TABLE raw (CONSTRAINT positive EXPECT (n > 0) ON VIOLATION FAIL UPDATE) AS SELECT n FROM STREAM read_files('${landing}');
		CREATE STREAMING TABLE doubled AS SELECT 2 * n AS n FROM STREAM raw;
		CREATE STREAMING TABLE parities AS SELECT DISTINCT abs(n % 2) AS n FROM STREAM read_files('${landing}');`)
	land := func(numbers ...int) {
		for _, n := range numbers {
			c.write(fmt.Sprintf("landing/%d.csv", n), fmt.Sprintf("n\n%d\n", n))
		}
	}
	expect := func(after, want string) {
		t.Helper()
		if got := must(c.query("SELECT (SELECT list(n ORDER BY n) FROM raw), (SELECT list(n ORDER BY n) FROM doubled)"))(t); got != want+"\n" {
			t.Errorf("after %s: %s, want %s", after, got, want)
		}
	}
	land(1, 2)
	c.ok(c.runWith(2, store.Run{}))
	land(3, 4)
	c.ok(c.runWith(2, store.Run{Refresh: &store.Refresh{Tables: []string{"raw"}}}))
	expect("a selective refresh", "[1, 2, 3, 4] | [2, 4]")
	land(5, 6)
	c.ok(c.runWith(2, store.Run{}))
	expect("a run that began behind", "[1, 2, 3, 4, 5, 6] | [2, 4, 6, 8, 10, 12]")
	c.ok(c.runWith(2, store.Run{Refresh: &store.Refresh{Full: true}}))
	land(7, 8)
	c.ok(c.runWith(2, store.Run{}))
	const all = "[1, 2, 3, 4, 5, 6, 7, 8] | [2, 4, 6, 8, 10, 12, 14, 16]"
	if expect("a full refresh", all); len(c.flow(c.lastRun, "doubled").Shards) != 2 {
		t.Errorf("the run after it was split as %+v", c.flow(c.lastRun, "doubled").Shards)
	}

	if got := must(c.query("FROM parities"))(t); got != "0\n1\n" {
		t.Errorf("a flow that keeps state gave %q", got)
	}

	land(9, -1)
	if err := c.runWith(2, store.Run{}); err == nil || !strings.Contains(err.Error(), "-1.csv: expectation positive is violated") {
		t.Errorf("a violation gave %v", err)
	}
	expect("a violation", all)
	if other, ok := errors.AsType[*engine.ParallelismError](c.Lead(t.Context(), c.lastRun, 1, func() {})); !ok || other.Shards != 2 {
		t.Errorf("an attempt with one shard ended with %v", other)
	}
}

// The test plays shard 1: it takes its task, goes silent, and answers when it is too late.
func TestParallelism_ALostShardsPartIsReadOnce(t *testing.T) {
	t.Parallel()
	c, ctx := &crewed{world: newWorld(t)}, t.Context()
	c.write("flows.sql", "CREATE STREAMING TABLE raw AS SELECT n FROM STREAM read_files('${landing}');")
	c.write("landing/1.csv", "n\n1\n")
	c.write("landing/2.csv", "n\n2\n")
	run, stopShards := c.start(2, store.Run{Continuous: true})
	stopShards[0]()
	var zombie *store.Lease
	for zombie == nil {
		zombie = must(c.Store.AcquireShard(ctx, run.PipelineID, 1))(t)
	}
	c.background(func(ctx context.Context) error { return c.Lead(ctx, run, 2, func() {}) })
	var tasks []store.Part
	c.eventually("1", func() (_ string, err error) {
		_, _ = zombie.Renew(ctx, nil, nil) // a lost lease shows as a missing task
		tasks, err = c.Store.Tasks(ctx, run.PipelineID, 1)
		return fmt.Sprint(len(tasks)), err
	})
	deployment := must(c.Store.PipelineByID(ctx, run.PipelineID))(t).Version
	if err := c.Store.Commit(ctx, zombie, store.Commit{Deployment: deployment}); !errors.Is(err, store.ErrFenced) {
		t.Errorf("a shard's commit gave %v", err)
	}
	zombie.Release()
	c.eventually("1\n2\n", func() (string, error) { return c.query("FROM raw") })
	c.ok(c.Store.AnswerPart(ctx, tasks[0], "anyone"))
	if late := must(c.Store.TakeAnswers(ctx, tasks[0].Round))(t); len(late) > 0 {
		t.Errorf("%d answers outlived their round", len(late))
	}
}

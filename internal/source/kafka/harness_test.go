package kafka

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/stacktest/kafkatest"
)

const patience = time.Minute

var topicSerial atomic.Int64

// harness is one test's topic, and the engine's side of the source contract.
type harness struct {
	*testing.T
	ctx      context.Context
	connect  option.Values
	topic    string
	producer *kafka.Producer
	admin    *kafka.AdminClient
	db       *sql.DB
	warnings []string
	position json.RawMessage // the last one committed
}

func newHarness(t *testing.T, connect option.Values) *harness {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	h := &harness{T: t, ctx: ctx, connect: connect, topic: fmt.Sprintf("orders%d", topicSerial.Add(1))}
	var err error
	h.db, err = duck.Open(ctx, duck.Config{})
	h.must(err)
	t.Cleanup(func() { h.db.Close() })
	h.reconnect()
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// reconnect forgets what the producer knew of the topics.
func (h *harness) reconnect() {
	var err error
	h.producer = h.newProducer(nil)
	h.admin, err = kafka.NewAdminClientFromProducer(h.producer)
	h.must(err)
}

func (h *harness) newProducer(extra kafka.ConfigMap) *kafka.Producer {
	config, err := kafkaconfig.Client(h.connect)
	h.must(err)
	config["go.events.channel.size"], config["go.produce.channel.size"], config["linger.ms"] = 1000, 0, 1
	config["max.in.flight"], config["allow.auto.create.topics"] = 1, false
	maps.Copy(config, extra)
	producer, err := kafka.NewProducer(&config)
	h.must(err)
	h.Cleanup(producer.Close)
	return producer
}

func (h *harness) succeed(results []kafka.TopicResult, err error) {
	h.Helper()
	h.must(err)
	if results[0].Error.Code() != kafka.ErrNoError {
		h.Fatal(results[0].Error)
	}
}

func (h *harness) create(topic string, partitions int) {
	h.succeed(h.admin.CreateTopics(h.ctx, []kafka.TopicSpecification{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}}))
	h.awaitPartitions(topic, partitions)
}

func (h *harness) remove(topic string) {
	h.succeed(h.admin.DeleteTopics(h.ctx, []string{topic}))
	h.awaitPartitions(topic, 0)
}

// awaitPartitions waits until a real broker has caught up with its controller.
func (h *harness) awaitPartitions(topic string, count int) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		described, err := h.admin.DescribeTopics(h.ctx, kafka.NewTopicCollectionOfTopicNames([]string{topic}))
		h.must(err)
		if len(described.TopicDescriptions[0].Partitions) == count {
			break
		}
	}
	h.reconnect()
	for number := range int32(count) {
		for {
			if _, _, err := h.producer.QueryWatermarkOffsets(topic, number, 1000); err == nil {
				break
			}
			h.must(h.ctx.Err())
		}
	}
}

func (h *harness) expire(partition int32, before int64) {
	result, err := h.admin.DeleteRecords(h.ctx, []kafka.TopicPartition{partitionID{h.topic, partition}.at(before)})
	h.must(err)
	h.must(result.DeleteRecordsResults[0].TopicPartition.Error)
}

func messages(topic string, partition int32, values ...string) (all []*kafka.Message) {
	for _, value := range values {
		all = append(all, &kafka.Message{TopicPartition: partitionID{topic, partition}.at(0), Value: []byte(value)})
	}
	return all
}

func (h *harness) send(partition int32, values ...string) {
	h.Helper()
	kafkatest.Send(h, h.producer, messages(h.topic, partition, values...)...)
}

// options checks name, value pairs as a pipeline's would be. The topic is the
// harness's unless they select another.
func (h *harness) options(streaming bool, pairs ...string) option.Values {
	h.Helper()
	values := maps.Clone(h.connect)
	if !slices.Contains(pairs, optPattern) && !slices.Contains(pairs, optAssign) {
		values[optSubscribe] = h.topic
	}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	checked, err := checkOptions(Kind, values, streaming)
	h.must(err)
	return checked
}

func checkOptions(kind source.Kind, values option.Values, streaming bool) (option.Values, error) {
	var given []option.Given
	for name, value := range values {
		given = append(given, option.Given{Name: name, Value: value})
	}
	checked, err := option.Check(kind.Name, fault.Position{}, kind.Options, given)
	if err != nil {
		return nil, err
	}
	return checked.Values, kind.Check(checked, streaming)
}

func (h *harness) env() source.Env {
	return source.Env{DB: h.db, Name: "input", ScratchDir: h.TempDir(), Warn: func(text string) { h.warnings = append(h.warnings, text) }}
}

func (h *harness) tryOpen(bounded bool, pairs ...string) (source.Stream, error) {
	return Kind.OpenStream(h.ctx, h.env(), h.options(true, pairs...), source.Start{Position: h.position, Bounded: bounded})
}

// open starts at the committed position. The test's end closes the stream.
func (h *harness) open(bounded bool, pairs ...string) source.Stream {
	h.Helper()
	stream, err := h.tryOpen(bounded, pairs...)
	h.must(err)
	h.Cleanup(func() { h.must(stream.Close()) })
	return stream
}

// texts evaluates an expression for each of a slice's rows.
func (h *harness) texts(slice *source.Slice, expression string) (texts []string) {
	h.Helper()
	if slice.Query == "" {
		return nil
	}
	rows, err := h.db.QueryContext(h.ctx, "SELECT coalesce(("+expression+")::VARCHAR, 'NULL') FROM ("+slice.Query+")")
	h.must(err)
	defer rows.Close()
	for rows.Next() {
		var text string
		h.must(rows.Scan(&text))
		texts = append(texts, text)
	}
	h.must(rows.Err())
	if int64(len(texts)) != slice.Rows {
		h.Errorf("the slice claims %d rows and has %d", slice.Rows, len(texts))
	}
	return texts
}

// commit returns a slice's values.
func (h *harness) commit(slice *source.Slice) []string {
	if slice.Release != nil {
		defer slice.Release()
	}
	h.position = slice.Position
	return h.texts(slice, "value")
}

// drain reads until the stream ends or fails, or has given at least count values.
func (h *harness) drain(stream source.Stream, count int) (values []string, _ error) {
	for len(values) < count {
		slice, err := stream.Next(h.ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return values, err
		} else if slice != nil {
			values = append(values, h.commit(slice)...)
		}
	}
	return values, nil
}

const untilEnd = 1 << 30

// expect reads an unbounded stream until it has given these values, in any order.
func (h *harness) expect(stream source.Stream, want ...string) {
	h.Helper()
	got, err := h.drain(stream, len(want))
	h.must(err)
	h.same(got, want)
}

// expectRun opens a bounded stream and reads it to its end.
func (h *harness) expectRun(want []string, pairs ...string) {
	h.Helper()
	got, err := h.drain(h.open(true, pairs...), untilEnd)
	h.must(err)
	h.same(got, want)
}

func (h *harness) same(got, want []string) {
	h.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		h.Fatalf("got %d values %.200q, want %d %.200q", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func expectError(t *testing.T, err error, class fault.Class, text string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (%s), want a %s error with %q", err, fault.ClassOf(err), class, text)
	}
}

func (h *harness) expectLoss(stream source.Stream, text string) {
	h.Helper()
	got, err := h.drain(stream, 1)
	if len(got) > 0 {
		h.Errorf("got %q before the loss was reported", got)
	}
	expectError(h.T, err, fault.DataLost, text)
}

func (h *harness) expectWarning(text string) {
	h.Helper()
	if len(h.warnings) != 1 || !strings.Contains(h.warnings[0], text) {
		h.Fatalf("got warnings %q, want one with %q", h.warnings, text)
	}
}

func (h *harness) lostHistory(pairs ...string) string {
	lost, err := h.open(true, pairs...).(source.Rereadable).LostHistory(h.ctx)
	h.must(err)
	return lost
}

package kafka

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/stacktest/kafkatest"
)

// suite holds for any broker. Each case gets a topic with two partitions.
var suite = map[string]func(h *harness){
	"columns keep every byte":                     columnsKeepEveryByte,
	"any slicing and restarts give each row once": anySlicingGivesEachRowOnce,
	"a round ends where all partitions once did":  roundEndsAtOneMoment,
	"a live stream":                               liveStream,
	"starting points":                             startingPoints,
	"transactions":                                transactions,
	"new partitions and topics":                   newPartitionsAndTopics,
	"a missing topic":                             missingTopic,
	"expired offsets":                             expiredOffsets,
	"a topic created again between runs":          recreatedBetweenRuns,
	"a topic created again under a live stream":   recreatedWhileLive,
	"a topic deleted under a live stream":         deletedWhileLive,
	"a batch":                                     batchRead,
}

// runSuite runs all cases at once, whatever -parallel says: they mostly wait.
func runSuite(t *testing.T, connect option.Values) {
	var running sync.WaitGroup
	for name, test := range suite {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				h := newHarness(t, connect)
				h.create(h.topic, 2)
				test(h)
			})
		})
	}
	running.Wait()
}

func columnsKeepEveryByte(h *harness) {
	to, when := partitionID{h.topic, 1}.at(0), time.UnixMilli(1_700_000_000_123)
	kafkatest.Send(h, h.producer,
		&kafka.Message{TopicPartition: to, Timestamp: when, Key: []byte("k"), Value: []byte("\xff\x00{ not text, and longer than 12"),
			Headers: []kafka.Header{{Key: "a", Value: []byte{0xfe}}, {Key: "a"}, {Key: "\xff", Value: []byte{}}}},
		&kafka.Message{TopicPartition: to, Timestamp: when, Key: []byte("tombstone")},
		&kafka.Message{TopicPartition: to, Timestamp: time.UnixMilli(1), Value: []byte{}})
	stream := h.open(true, optHeaders, "true")
	slice, err := stream.Next(h.ctx)
	h.must(err)
	for expression, want := range map[string][]string{
		"key":                 {"k", "tombstone", "NULL"},
		"value":               {`\xFF\x00{ not text, and longer than 12`, "NULL", ""},
		"topic":               {h.topic, h.topic, h.topic},
		`partition||"offset"`: {"10", "11", "12"},
		"timestamp":           {"2023-11-14 22:13:20.123+00", "2023-11-14 22:13:20.123+00", "1970-01-01 00:00:00.001+00"},
		"timestampType":       {"0", "0", "0"},
		"[h.key || '=' || coalesce(hex(h.value), 'none') FOR h IN headers].array_to_string(' ')": {"a=FE a=none \uFFFD=", "NULL", "NULL"},
	} {
		if got := h.texts(slice, expression); !slices.Equal(got, want) {
			h.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
	h.expectShape(slice)
	var pairs int
	h.must(h.db.QueryRowContext(h.ctx, `WITH m AS NOT MATERIALIZED (`+slice.Query+`) SELECT count(*) FROM m a, m b WHERE a."offset" <= b."offset"`).Scan(&pairs))
	if pairs != 6 {
		h.Errorf("a self-join has %d rows, want 6", pairs)
	}
}

func (h *harness) expectShape(slice *source.Slice) {
	h.Helper()
	got, err := duck.Describe(h.ctx, h.db, slice.Query)
	h.must(err)
	if !got.Equal(slice.Columns) {
		h.Errorf("the query has %s, the shape %s", got.Definitions(), slice.Columns.Definitions())
	}
}

func numbered(prefix string, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf("%s%05d", prefix, i)
	}
	return values
}

func anySlicingGivesEachRowOnce(h *harness) {
	want := [][]string{numbered("a", 7000), numbered("b", 3000)}
	h.send(0, want[0]...)
	h.send(1, want[1]...)
	random := rand.New(rand.NewPCG(1, 2))
	got := map[byte][]string{}
	for done := false; !done; {
		limit := 1 + random.Int64N(3000)
		stream, err := h.tryOpen(true, optMaxRows, fmt.Sprint(limit))
		h.must(err)
		for commits := 1 + random.IntN(3); commits >= 0 && !done; commits-- {
			slice, err := stream.Next(h.ctx)
			if done = errors.Is(err, io.EOF); done || commits == 0 {
				break // a slice that was read ahead is lost with the stream
			}
			h.must(err)
			for _, value := range h.commit(slice) {
				got[value[0]] = append(got[value[0]], value)
			}
			left := int64(10000 - len(got['a']) - len(got['b']))
			if slice.Rows > limit || slice.Lag.Amount != left || slice.Partial != (left > 0) {
				h.Errorf("limit %d with %d left: got %d rows, lag %d, partial %t", limit, left, slice.Rows, slice.Lag.Amount, slice.Partial)
			}
		}
		h.must(stream.Close())
	}
	if !slices.Equal(got['a'], want[0]) || !slices.Equal(got['b'], want[1]) {
		h.Errorf("got %d and %d values, or out of order", len(got['a']), len(got['b']))
	}
}

func roundEndsAtOneMoment(h *harness) {
	h.send(0, "a0")
	h.send(1, "b0", "b1", "b2")
	live, bounded := h.open(false, optMaxRows, "1"), h.open(true)
	h.send(0, "a1")
	var got []string
	for partial := true; partial; {
		slice, err := live.Next(h.ctx)
		h.must(err)
		got, partial = append(got, h.commit(slice)...), slice.Partial
		if want := int64(5 - len(got)); slice.Lag.Amount != want {
			h.Errorf("the lag is %d, want %d: what follows the round counts too", slice.Lag.Amount, want)
		}
	}
	h.same(got, []string{"a0", "b0", "b1", "b2"})
	h.expect(live, "a1")
	all, err := h.drain(bounded, untilEnd)
	h.must(err)
	h.same(all, got)
}

func liveStream(h *harness) {
	stream := h.open(false)
	for _, value := range numbered("v", 20) {
		h.send(int32(value[len(value)-1]%2), value)
		h.expect(stream, value)
	}
	if slice, err := stream.Next(h.ctx); slice != nil || err != nil {
		h.Errorf("an idle stream gave %+v, %v", slice, err)
	}
	h.expectRun(nil)
}

func startingPoints(h *harness) {
	all := slices.Concat(messages(h.topic, 0, "a0", "a1", "a2"), messages(h.topic, 1, "b0"))
	for i, seconds := range []int64{10, 20, 30, 15} {
		all[i].Timestamp = time.Unix(seconds, 0)
		kafkatest.Send(h, h.producer, all[i])
	}
	for _, c := range []struct{ name, value, want string }{
		{optStarting, `{"TOPIC": {"0": 2}}`, "a2 b0"},
		{optStarting, `{"TOPIC": {"0": -2, "1": -1}}`, "a0 a1 a2"},
		{optTimestamp, "20000", "a1 a2"},
		{optTimestamp, "1970-01-01T00:00:12Z", "a1 a2 b0"},
		{optAssign, `{"TOPIC": [1]}`, "b0"},
		{optStarting, "latest", ""},
	} {
		h.position = nil
		h.expectRun(strings.Fields(c.want), c.name, strings.ReplaceAll(c.value, "TOPIC", h.topic))
	}
	h.send(1, "while stopped")
	h.expectRun([]string{"while stopped"}, optStarting, "latest")
	if lost := h.lostHistory(optStarting, "latest"); !strings.Contains(lost, "would skip") {
		h.Errorf("lost history is %q", lost)
	}

	h.position = nil
	_, err := h.tryOpen(true, optStarting, `{"`+h.topic+`": {"0": 9}}`)
	expectError(h.T, err, fault.User, "which ends at 3")
	_, err = h.tryOpen(true, optStarting, `{"other": {"0": 0}}`)
	expectError(h.T, err, fault.User, "other partition 0")
	_, err = h.tryOpen(true, optAssign, `{"`+h.topic+`": [2]}`)
	expectError(h.T, err, fault.User, "which has 0 to 1")
}

func transactions(h *harness) {
	producer := h.newProducer(kafka.ConfigMap{"transactional.id": h.topic})
	h.must(producer.InitTransactions(h.ctx))
	begin := func(values ...string) {
		h.must(producer.BeginTransaction())
		kafkatest.Send(h, producer, messages(h.topic, 0, values...)...)
	}
	live := h.open(false)
	begin("first")
	h.must(producer.CommitTransaction(h.ctx))
	begin("aborted", "aborted")
	h.must(producer.AbortTransaction(h.ctx))
	begin("open")
	h.send(0, "behind it")
	h.expectRun([]string{"first"})
	h.must(producer.CommitTransaction(h.ctx))
	begin("aborted")
	h.must(producer.AbortTransaction(h.ctx))
	h.expectRun([]string{"open", "behind it"})
	h.send(0, "last")
	h.expect(live, "first", "open", "behind it", "last")
}

func newPartitionsAndTopics(h *harness) {
	h.send(0, "before")
	stream := h.open(false, optPattern, h.topic+`(-\w+)?`, optStarting, "latest")
	h.succeed(h.admin.CreatePartitions(h.ctx, []kafka.PartitionsSpecification{{Topic: h.topic, IncreaseTo: 3}}))
	h.awaitPartitions(h.topic, 3)
	h.send(2, "new partition")
	for _, topic := range []string{"x" + h.topic, h.topic + "-eu"} {
		h.create(topic, 1)
		kafkatest.Send(h, h.producer, messages(topic, 0, topic)...)
	}
	h.expect(stream, "new partition", h.topic+"-eu")
}

func missingTopic(h *harness) {
	h.topic += "-later"
	_, err := h.tryOpen(true)
	expectError(h.T, err, fault.User, h.topic+" does not exist")
	stream := h.open(false, optStarting, "latest")
	h.expectWarning("waiting for it")
	h.create(h.topic, 1)
	h.send(0, "first")
	h.expect(stream, "first")
}

func expiredOffsets(h *harness) {
	h.send(0, "0", "1")
	h.expectRun([]string{"0", "1"})
	if lost := h.lostHistory(); lost != "" {
		h.Errorf("lost history is %q", lost)
	}
	h.send(0, "2", "3", "4")
	opened := h.open(false)
	h.expire(0, 4)
	loss := "offsets 2 to 3 of " + h.topic + " partition 0"
	h.expectLoss(opened, loss)
	h.expectLoss(h.open(true), loss)
	if lost := h.lostHistory(); !strings.Contains(lost, "offsets 0 to 1") {
		h.Errorf("lost history is %q", lost)
	}
	h.expectRun([]string{"4"}, optFail, "false")
	h.expectWarning(loss)
	h.expectRun(nil)
}

func recreatedBetweenRuns(h *harness) {
	h.send(0, "old")
	h.expectRun([]string{"old"})
	h.remove(h.topic)
	h.create(h.topic, 2)
	h.send(0, "new 0", "new 1") // already longer, so only the ID tells
	h.expectLoss(h.open(true), "created again, and with it any unread messages (partition 0 from offset 1")
	if lost := h.lostHistory(); !strings.Contains(lost, "created again") {
		h.Errorf("lost history is %q", lost)
	}
	h.expectRun([]string{"new 0", "new 1"}, optFail, "false")
	h.expectWarning("created again")
}

func recreatedWhileLive(h *harness) {
	h.send(0, "old")
	strict, tolerant := h.open(false), h.open(false, optFail, "false")
	h.expect(strict, "old")
	h.expect(tolerant, "old")
	h.remove(h.topic)
	h.create(h.topic, 2)
	h.send(0, "new 0", "new 1")
	h.expectLoss(strict, "created again")
	h.expect(tolerant, "new 0", "new 1")
}

func deletedWhileLive(h *harness) {
	h.send(0, "old")
	stream := h.open(false)
	h.expect(stream, "old")
	h.remove(h.topic)
	h.expectLoss(stream, h.topic+" was deleted")
}

func batchRead(h *harness) {
	read := func(batch source.Batch, want ...string) (fingerprint string) {
		h.Helper()
		fingerprint, err := batch.Fingerprint(h.ctx)
		h.must(err)
		slice, err := batch.Read(h.ctx)
		h.must(err)
		defer slice.Release()
		h.expectShape(slice)
		h.same(h.texts(slice, "value"), want)
		return fingerprint
	}
	open := func(pairs ...string) source.Batch {
		batch, err := Kind.OpenBatch(h.ctx, h.env(), h.options(false, pairs...))
		h.must(err)
		h.Cleanup(func() { h.must(batch.Close()) })
		return batch
	}
	batch := open(optMaxRows, "2", optHeaders, "true")
	empty := read(batch)
	h.send(0, "a0", "a1", "a2")
	h.send(1, "b0")
	if first, second := read(batch, "a0", "a1", "a2", "b0"), read(batch, "a0", "a1", "a2", "b0"); first != second || first == empty {
		h.Errorf("fingerprints are %s when empty, then %s and %s", empty, first, second)
	}
	read(open(optStarting, `{"`+h.topic+`": {"0": 1}}`, optEnding, `{"`+h.topic+`": {"0": 2, "1": 0}}`), "a1")
}

package kafka

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/internal/option"
	"sluice/internal/outbox/outboxtest"
	"sluice/internal/schema"
	"sluice/internal/stacktest"
	"sluice/internal/stacktest/kafkatest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type counts = store.DeliveryCounts

func TestSink(t *testing.T) {
	brokers := kafkatest.Start(t)
	suite(t, brokers, option.Values{"bootstrapServers": brokers})
}

// suite writes through a sink with the options, and reads back from brokers.
func suite(t *testing.T, brokers string, connection option.Values) {
	newRig := func(t *testing.T, more option.Values) (*outboxtest.Rig, string) {
		options := maps.Clone(connection)
		maps.Copy(options, more)
		options["topic"] = strings.ReplaceAll(t.Name(), "/", ".")
		return outboxtest.New(t, Kind, options), options["topic"]
	}
	t.Run("columns", func(t *testing.T) {
		rig, topic := newRig(t, nil)
		rig.Commit(`SELECT *, 2 AS partition, 'ignored' AS topic FROM (VALUES
			('k"é', '\x00\xFF'::BLOB, [{'key': 'h', 'value': '\x01'::BLOB}, {'key': 'h', 'value': NULL}]),
			('', NULL, NULL), (NULL, ''::BLOB, [])) t(key, value, headers)`)
		rig.Drain(rig.Dispatcher(), counts{})
		want := []string{`2 "k\"é" "\x00\xff" [h="\x01" h=nil]`, `2 "" nil []`, `2 nil "" []`}
		for i, message := range kafkatest.Consume(t, brokers, topic, len(want)) {
			if got := fmt.Sprint(message.TopicPartition.Partition, " ", show(message.Key), " ", show(message.Value), " ", message.Headers); got != want[i] {
				t.Errorf("got %s, want %s", got, want[i])
			}
		}
	})
	t.Run("json_in_order", func(t *testing.T) {
		const rows = 20000
		rig, topic := newRig(t, option.Values{"key": "shop"})
		rig.Commit(fmt.Sprintf("SELECT range %% 7 AS shop, range AS n, 1.50 AS total FROM range(%d)", rows))
		rig.Drain(rig.Dispatcher(), counts{})
		seen := map[int]int{}
		for _, message := range kafkatest.Consume(t, brokers, topic, rows) {
			shop, _ := strconv.Atoi(string(message.Key))
			if want := fmt.Sprintf(`{"shop":%d,"n":%d,"total":1.50}`, shop, shop+7*seen[shop]); string(message.Value) != want {
				t.Fatalf("got %s, want %s", message.Value, want)
			}
			seen[shop]++
		}
	})
	t.Run("bad_rows_are_parked", func(t *testing.T) {
		rig, topic := newRig(t, nil)
		rig.Commit(`FROM (VALUES (repeat('x', 2000000), 0), ('no such partition', 99), ('negative', -1), ('good', 0)) t(value, partition)`)
		rig.Drain(rig.Dispatcher(), counts{Parked: 3})
		if got := kafkatest.Consume(t, brokers, topic, 1)[0].Value; string(got) != "good" {
			t.Errorf("got %.20q", got)
		}
	})
}

func show(bytes []byte) string {
	if bytes == nil {
		return "nil"
	}
	return strconv.Quote(string(bytes))
}

// startCluster has one topic, "out", of one partition.
func startCluster(t *testing.T) (*kfake.Cluster, *outboxtest.Rig) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, outboxtest.New(t, Kind, option.Values{"bootstrapServers": cluster.ListenAddrs()[0], "topic": "out"})
}

func wantInOrder(t *testing.T, cluster *kfake.Cluster, rows int) {
	t.Helper()
	for i, message := range kafkatest.Consume(t, cluster.ListenAddrs()[0], "out", rows) {
		if string(message.Value) != strconv.Itoa(i) {
			t.Fatalf("message %d is %s", i, message.Value)
		}
	}
}

func TestSink_AnOutageKeepsRowsInTheirBatchAndInOrder(t *testing.T) {
	cluster, rig := startCluster(t)
	var allowed atomic.Bool
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "out", TopicID: request.(*kmsg.ProduceRequest).Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return response, nil, !allowed.Load()
	})
	rig.Commit("SELECT range AS value FROM range(1000)")
	rig.Run(rig.Dispatcher())
	rig.Until(func() bool { return strings.Contains(rig.List("")[0].Cause, "authorization") })
	if waiting := rig.List(""); len(waiting) != 1 || waiting[0].Rows != 1000 {
		t.Errorf("deliveries: %+v", waiting)
	}
	allowed.Store(true)
	rig.Await(counts{})
	wantInOrder(t, cluster, 1000)
}

func TestSink_AStopGivesUpOnASilentBroker(t *testing.T) {
	cluster, rig := startCluster(t)
	var asked, answering atomic.Bool
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		asked.Store(true)
		return nil, nil, !answering.Load()
	})
	rig.Commit("SELECT range AS value FROM range(10)")
	stop := rig.Run(rig.Dispatcher())
	rig.Until(asked.Load)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	answering.Store(true)
	rig.TakeOver()
	rig.Drain(rig.Dispatcher(), counts{Uncertain: 10})
	wantInOrder(t, cluster, 10)
}

func TestCheck(t *testing.T) {
	options := outboxtest.Options(t, Kind, option.Values{"kafka.bootstrap.servers": "A:1, SSL://b,[::1]", "topic": "out"})
	if got := fmt.Sprint(Kind.Addresses(options)); got != "[a:1 b:9092 [::1]:9092]" {
		t.Errorf("addresses: %s", got)
	}
	for definition, want := range map[string]string{
		"headers ARRAY<STRUCT<key: STRING, value: STRING>>, partition STRING": "<nil>",
		"headers MAP<STRING, STRING>":                                         "must be ARRAY<STRUCT",
		"value STRING, partition STRING":                                      "must be INT",
	} {
		columns, err := schema.ParseColumns(definition)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(Kind.Check(options, nil, columns)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", definition, got, want)
		}
	}
	options.Values["topic"] = "two words"
	if Kind.Check(options, nil, nil) == nil {
		t.Error("a topic's name may hold a space")
	}
}

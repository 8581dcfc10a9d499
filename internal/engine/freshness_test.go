package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/internal/stacktest/kafkatest"
)

// A merge runs beside the flow that fills its input, which has moved on whenever the merge ends.
func TestFreshness_MovesWhileTheInputNeverRests(t *testing.T) {
	t.Parallel()
	w, brokers := newWorld(t), kafkatest.Start(t, kfake.SeedTopics(1, "events"))
	w.write("p.sql", fmt.Sprintf(`
		CREATE STREAMING TABLE raw AS SELECT offset AS n FROM STREAM read_kafka(bootstrapServers => '%s', subscribe => 'events');
		CREATE STREAMING TABLE latest;
		CREATE TEMPORARY VIEW slowly AS SELECT n %% 5 AS k, n, size(sequence(0, 20000 + n %% 2)) AS work FROM STREAM raw;
		CREATE FLOW merge AS AUTO CDC INTO latest FROM STREAM slowly KEYS (k) SEQUENCE BY n;`, brokers))
	producer := must(kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0, "linger.ms": 0}))(t)
	defer producer.Close()
	w.stream("")
	var busySince time.Time
	w.eventually("true", func() (string, error) {
		kafkatest.Send(t, producer, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("events")}})
		flows, err := w.Store.Progress(t.Context(), w.lastRun.ID)
		for _, flow := range flows {
			if flow.Flow != "merge" || flow.Read == 0 {
				continue
			}
			if busySince.IsZero() {
				busySince = time.Now()
			}
			return fmt.Sprint(flow.AsOf.After(busySince)), err
		}
		return "no merge yet", err
	})
}

// Package kafkatest gives a test a Kafka-protocol broker of its own, and simple
// ways to write to one and read from it.
package kafkatest

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"
)

const patience = 30 * time.Second

// Start runs an in-memory broker until the test ends, and returns its host:port.
// A topic is created, with three partitions, when a producer first names it.
func Start(t testing.TB, options ...kfake.Opt) string {
	t.Helper()
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(3)}
	cluster, err := kfake.NewCluster(append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// Produce writes the values to the topic's first partition and waits for that.
func Produce(t testing.TB, brokers, topic string, values ...string) {
	t.Helper()
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0})
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	messages := make([]*kafka.Message, len(values))
	for i, value := range values {
		messages[i] = &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte(value)}
	}
	Send(t, producer, messages...)
}

// Send writes the messages and waits until the broker has them all.
func Send(t testing.TB, producer *kafka.Producer, messages ...*kafka.Message) {
	t.Helper()
	reports := make(chan kafka.Event, len(messages))
	for _, message := range messages {
		if err := producer.Produce(message, reports); err != nil {
			t.Fatal(err)
		}
	}
	deadline := time.After(patience)
	for range messages {
		select {
		case report := <-reports:
			if err := report.(*kafka.Message).TopicPartition.Error; err != nil {
				t.Fatal(err)
			}
		case <-deadline:
			t.Fatal("the broker did not acknowledge the messages")
		}
	}
}

// Consume waits for the first count messages of a topic, which must exist.
func Consume(t testing.TB, brokers, topic string, count int) []*kafka.Message {
	t.Helper()
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0,
		"group.id": "test", "enable.auto.commit": false, "fetch.wait.max.ms": 10})
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	metadata, err := consumer.GetMetadata(&topic, false, int(patience.Milliseconds()))
	if err != nil {
		t.Fatal(err)
	}
	var partitions []kafka.TopicPartition
	for _, partition := range metadata.Topics[topic].Partitions {
		partitions = append(partitions, kafka.TopicPartition{Topic: &topic, Partition: partition.ID, Offset: kafka.OffsetBeginning})
	}
	if len(partitions) == 0 {
		t.Fatalf("topic %s does not exist", topic)
	}
	if err := consumer.Assign(partitions); err != nil {
		t.Fatal(err)
	}
	messages := make([]*kafka.Message, count)
	for i := range messages {
		if messages[i], err = consumer.ReadMessage(patience); err != nil {
			t.Fatalf("read message %d of %d: %v", i+1, count, err)
		}
	}
	return messages
}

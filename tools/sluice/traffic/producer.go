package traffic

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Message is one Kafka message.
type Message struct{ Key, Value []byte }

// Producer sends messages to a broker that makes topics on first use.
type Producer struct{ client *kgo.Client }

// NewProducer connects only when there is something to send.
func NewProducer(broker string) (Producer, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.AllowAutoTopicCreation())
	return Producer{client}, err
}

// Send returns once the broker has all the messages.
func (p Producer) Send(ctx context.Context, topic string, messages []Message) error {
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Topic: topic, Key: message.Key, Value: message.Value}
	}
	if err := p.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("send to topic %s: %w", topic, err)
	}
	return nil
}

// Close ends the connections.
func (p Producer) Close() { p.client.Close() }

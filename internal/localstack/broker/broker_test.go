package broker

import (
	"os"
	"slices"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/stacktest/kafkatest"
)

func TestBroker_KeepsAnAutomaticTopicOverAStopAndACrash(t *testing.T) {
	stopped, crashed := t.TempDir(), t.TempDir()
	first, err := Start(stopped)
	if err != nil {
		t.Fatal(err)
	}
	kafkatest.Produce(t, first.Address, "orders", "one", "two")
	if err := os.CopyFS(crashed, os.DirFS(stopped)); err != nil {
		t.Fatal(err)
	}
	first.Stop()

	for name, dir := range map[string]string{"stopped": stopped, "crashed": crashed} {
		t.Run(name, func(t *testing.T) {
			again, err := Start(dir)
			if err != nil {
				t.Fatal(err)
			}
			defer again.Stop()
			kafkatest.Produce(t, again.Address, "orders", "three")
			if got := values(kafkatest.Consume(t, again.Address, "orders", 3)); !slices.Equal(got, []string{"one", "two", "three"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func values(messages []*kafka.Message) (texts []string) {
	for _, message := range messages {
		texts = append(texts, string(message.Value))
	}
	return texts
}

package kafka

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type partitionID struct {
	topic  string
	number int32
}

func idOf(p kafka.TopicPartition) partitionID { return partitionID{*p.Topic, p.Partition} }

func (id partitionID) at(offset int64) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: &id.topic, Partition: id.number, Offset: kafka.Offset(offset)}
}

func (id partitionID) String() string { return fmt.Sprintf("%s partition %d", id.topic, id.number) }

func (id partitionID) compare(other partitionID) int {
	return cmp.Or(cmp.Compare(id.topic, other.topic), cmp.Compare(id.number, other.number))
}

// progress is what the commit keeps of a partition: the offsets from First to
// before Next have been read.
type progress struct {
	First int64 `json:"first"`
	Next  int64 `json:"next"`
}

// position is a stream's place in each topic that it has ever read. Topics that
// the options no longer select stay, so that selecting one again repeats nothing.
type position map[string]*topicPosition

type topicPosition struct {
	ID         string              `json:"id,omitempty"`
	Partitions map[int32]*progress `json:"partitions"`
}

func parsePosition(text json.RawMessage) (position, error) {
	p := position{}
	if text == nil {
		return p, nil
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return nil, fmt.Errorf("read the stored Kafka position: %w", err)
	}
	return p, nil
}

// partition is one that is being read.
type partition struct {
	id        partitionID
	*progress                  // shared with the stream's position
	queue     []*kafka.Message // all the messages from Next to before fetched
	fetched   int64
	end       int64 // of this round
}

// take removes messages of this round from the queue while they fit the budget.
func (p *partition) take(b *budget) []*kafka.Message {
	n := p.spend(b)
	taken := p.queue[:n:n]
	// A copy, so that what stays does not keep what goes in memory.
	p.queue = append([]*kafka.Message(nil), p.queue[n:]...)
	reached := p.fetched
	if len(p.queue) > 0 {
		reached = int64(p.queue[0].TopicPartition.Offset)
	}
	p.Next = max(p.Next, min(reached, p.end))
	return taken
}

// spend charges the budget for queued messages of this round, and counts those
// that fit.
func (p *partition) spend(b *budget) (n int) {
	for ; n < len(p.queue) && !b.spent() && int64(p.queue[n].TopicPartition.Offset) < p.end; n++ {
		b.charge(p.queue[n])
	}
	return n
}

// budget is the room that is left in a slice. The last message may overdraw it.
type budget struct{ rows, bytes int64 }

func (b *budget) spent() bool { return b.rows <= 0 || b.bytes <= 0 }

func (b *budget) charge(message *kafka.Message) {
	b.rows--
	b.bytes -= sizeOf(message)
}

// sizeOf estimates the memory that a message takes.
func sizeOf(message *kafka.Message) int64 {
	const perMessage, perHeader = 200, 40
	size := perMessage + len(message.Key) + len(message.Value)
	for _, header := range message.Headers {
		size += perHeader + len(header.Key) + len(header.Value)
	}
	return int64(size)
}

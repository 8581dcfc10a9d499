package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/kafkaconfig"
)

const (
	// pollMillis is the longest that a cancellation goes unnoticed. Each wake costs an idle stream CPU time.
	pollMillis = 250
	// linger is how long a slice that has rows waits for the rest of its round.
	linger = 20 * time.Millisecond
	// maxAheadBytes of messages may wait for the next round before their
	// partitions are paused.
	maxAheadBytes = 16 << 20
)

var consumerSettings = kafka.ConfigMap{
	"enable.auto.commit":       false,
	"enable.auto.offset.store": false,
	"auto.offset.reset":        "error", // any other value skips lost messages silently
	"isolation.level":          "read_committed",
	"enable.partition.eof":     true,
	"check.crcs":               true,
	"fetch.wait.max.ms":        250,
	"fetch.error.backoff.ms":   100,
	"fetch.queue.backoff.ms":   10, // the default idles for a second whenever the queue fills
	// The defaults hold some 150 MB beside the slices.
	"queued.max.messages.kbytes": 16 << 10,
	"fetch.max.bytes":            8 << 20,
}

var (
	// errMoved means that a topic or an offset is not where it was: survey again.
	errMoved = errors.New("the topic has changed")
	// errTruncated means that a new leader lacks messages that we have read.
	errTruncated = errors.New("a broker has discarded messages that it had served")
)

// fetcher moves messages from the brokers into the partitions' queues.
type fetcher struct {
	consumer   *kafka.Consumer
	partitions map[partitionID]*partition
	assignment []kafka.TopicPartition
	current    *partition // of the last message, since they come in runs

	// heard is when a round last had messages.
	heard time.Time

	behind     int // partitions not yet fetched to their end
	aheadBytes int64
	paused     []kafka.TopicPartition
}

// newFetcher goes on from where each partition was last fetched.
func newFetcher(config kafka.ConfigMap, partitions []*partition) (*fetcher, error) {
	config = maps.Clone(config)
	maps.Copy(config, consumerSettings)
	consumer, err := kafka.NewConsumer(&config)
	if err != nil {
		return nil, fmt.Errorf("configure the Kafka consumer: %w", kafkaconfig.Classify(err))
	}
	f := &fetcher{consumer: consumer, partitions: map[partitionID]*partition{}, heard: time.Now()}
	for _, p := range partitions {
		f.partitions[p.id] = p
		f.assignment = append(f.assignment, p.id.at(p.fetched))
	}
	if err := errors.Join(consumer.Assign(f.assignment), f.beginRound()); err != nil {
		return nil, errors.Join(fmt.Errorf("assign Kafka partitions: %w", err), consumer.Close())
	}
	return f, nil
}

// beginRound follows a change of the partitions' ends.
func (f *fetcher) beginRound() error {
	f.behind, f.aheadBytes = 0, 0
	for _, p := range f.partitions {
		if p.fetched < p.end {
			f.behind++
		}
	}
	if f.behind > 0 {
		f.heard = time.Now()
	}
	paused := f.paused
	if f.paused = nil; paused == nil {
		return nil
	}
	return f.consumer.Resume(paused)
}

// awaitNext waits for a message beyond a finished round, or for the time to pass.
func (f *fetcher) awaitNext(ctx context.Context, wait time.Duration) error {
	for deadline := time.Now().Add(wait); f.aheadBytes == 0 && time.Now().Before(deadline); {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := f.handle(f.consumer.Poll(pollMillis)); err != nil {
			return err
		}
	}
	return nil
}

// gather fetches until the queues hold the rest of the round or fill the budget.
// It gives up when the round has not moved for wait, or for linger once it has rows.
func (f *fetcher) gather(ctx context.Context, room budget, wait time.Duration) error {
	empty := room
	for _, p := range f.partitions {
		p.spend(&room)
	}
	var quietSince time.Time
	for f.behind > 0 && !room.spent() {
		event := f.consumer.Poll(0)
		if event == nil {
			if err := f.passMarkers(); err != nil || f.behind == 0 {
				return err
			}
			event = f.consumer.Poll(int(linger.Milliseconds()) / 4)
		}
		message, err := f.handle(event)
		if err != nil {
			return err
		}
		if message != nil {
			room.charge(message)
			quietSince = time.Time{}
			continue
		}
		if room != empty {
			wait = linger
		}
		if quietSince.IsZero() {
			quietSince = time.Now()
		}
		if ctx.Err() != nil || time.Since(quietSince) >= wait {
			break
		}
	}
	return ctx.Err()
}

// passMarkers accounts for the transaction markers that the client has skipped.
func (f *fetcher) passMarkers() error {
	positions, err := f.consumer.Position(f.assignment)
	if err != nil {
		return fmt.Errorf("read the Kafka consumer's position: %w", err)
	}
	for _, position := range positions {
		f.advance(f.partitions[idOf(position)], int64(position.Offset))
	}
	return nil
}

func (f *fetcher) advance(p *partition, to int64) {
	if p.fetched < p.end && to >= p.end {
		f.behind--
	}
	p.fetched = max(p.fetched, to)
}

// handle returns the event if it is a message of this round.
func (f *fetcher) handle(event kafka.Event) (*kafka.Message, error) {
	switch event := event.(type) {
	case *kafka.Message:
		if err := event.TopicPartition.Error; err != nil {
			return nil, fmt.Errorf("read %s: %w", idOf(event.TopicPartition), err)
		}
		return f.enqueue(event)
	case kafka.PartitionEOF:
		f.advance(f.partitions[idOf(kafka.TopicPartition(event))], int64(event.Offset))
	case kafka.Error:
		return nil, judgeError(event)
	}
	return nil, nil
}

func (f *fetcher) enqueue(message *kafka.Message) (*kafka.Message, error) {
	if id := idOf(message.TopicPartition); f.current == nil || f.current.id != id {
		f.current = f.partitions[id]
	}
	p, offset := f.current, int64(message.TopicPartition.Offset)
	if offset < p.fetched {
		return nil, nil // fetched again after a pause
	}
	p.queue = append(p.queue, message)
	f.advance(p, offset+1)
	if offset < p.end {
		return message, nil
	}
	if f.aheadBytes += sizeOf(message); f.aheadBytes <= maxAheadBytes {
		return nil, nil
	}
	f.paused = append(f.paused, p.id.at(0))
	return nil, f.consumer.Pause(f.paused[len(f.paused)-1:])
}

// judgeError lets pass only the errors after which the client is known to go on
// from where it was. After others, such as a bad checksum, it skips messages.
func judgeError(err kafka.Error) error {
	switch err.Code() {
	case kafka.ErrTransport, kafka.ErrAllBrokersDown, kafka.ErrResolve, kafka.ErrTimedOut,
		kafka.ErrGroupAuthorizationFailed: // the group is never used
		return nil
	case kafka.ErrAutoOffsetReset, kafka.ErrLogTruncation:
		if strings.Contains(err.Error(), "truncation") {
			return fmt.Errorf("%w: %w", errTruncated, err)
		}
		return fmt.Errorf("%w: %w", errMoved, err)
	case kafka.ErrOffsetOutOfRange, kafka.ErrUnknownTopicOrPart, kafka.ErrUnknownTopic, kafka.ErrUnknownPartition, kafka.ErrUnknownTopicID:
		return fmt.Errorf("%w: %w", errMoved, err)
	}
	return fmt.Errorf("read from Kafka: %w", kafkaconfig.Classify(err))
}

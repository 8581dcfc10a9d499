package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
)

const (
	requestTimeout = 15 * time.Second
	// listTimeout is shorter because listing topics cannot be cancelled.
	listTimeout = 4 * time.Second
)

// cluster asks the brokers about topics and offsets. It has connections of its
// own, since on the consumer's a question would queue behind a waiting fetch.
type cluster struct {
	// A producer underlies admin, which alone would not tell why it cannot connect.
	producer *kafka.Producer
	admin    *kafka.AdminClient
	// refused ends, with the reason, once the brokers turn us away for good.
	refused   context.Context
	lastError atomic.Pointer[kafka.Error]
}

// topic describes one that exists.
type topic struct {
	id         string // "" on brokers that have no topic IDs
	partitions int32
}

func connect(config kafka.ConfigMap) (*cluster, error) {
	config = maps.Clone(config)
	config["allow.auto.create.topics"] = false
	config["go.events.channel.size"], config["go.produce.channel.size"] = 16, 0
	producer, err := kafka.NewProducer(&config)
	if err != nil {
		return nil, fmt.Errorf("configure the Kafka client: %w", kafkaconfig.Classify(err))
	}
	refused, refuse := context.WithCancelCause(context.Background())
	c := &cluster{producer: producer, refused: refused}
	go c.watchErrors(refuse)
	if c.admin, err = kafka.NewAdminClientFromProducer(producer); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) close() { c.producer.Close() }

func (c *cluster) watchErrors(refuse context.CancelCauseFunc) {
	for event := range c.producer.Events() {
		if failure, ok := event.(kafka.Error); ok && failure.Code() != kafka.ErrAllBrokersDown {
			c.lastError.Store(&failure)
			if err := kafkaconfig.Classify(failure); fault.ClassOf(err) == fault.User {
				refuse(err)
			}
		}
	}
}

// ask runs a request under a time limit, and puts the real cause in its error.
func (c *cluster) ask(ctx context.Context, what string, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(c.refused, cancel)()
	err := request(limited)
	switch {
	case err == nil:
		c.lastError.Store(nil)
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case c.refused.Err() != nil:
		err = context.Cause(c.refused)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer from the brokers in %s", requestTimeout)
		if last := c.lastError.Load(); last != nil {
			err = fmt.Errorf("%w: %s", err, last.String())
		}
	}
	return fmt.Errorf("%s: %w", what, kafkaconfig.Classify(err))
}

func (c *cluster) topicNames(ctx context.Context) (names []string, _ error) {
	err := c.ask(ctx, "list Kafka topics", func(ctx context.Context) error {
		// Connect by a request that can be cancelled.
		if _, err := c.admin.DescribeCluster(ctx); err != nil {
			return err
		}
		metadata, err := c.admin.GetMetadata(nil, true, int(listTimeout.Milliseconds()))
		if err == nil {
			names = slices.Collect(maps.Keys(metadata.Topics))
		}
		return err
	})
	return names, err
}

// describe leaves out the topics that do not exist.
func (c *cluster) describe(ctx context.Context, names []string) (map[string]topic, error) {
	topics := map[string]topic{}
	if len(names) == 0 {
		return topics, nil
	}
	return topics, c.ask(ctx, "describe Kafka topics", func(ctx context.Context) error {
		result, err := c.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names))
		if err != nil {
			return err
		}
		for _, described := range result.TopicDescriptions {
			switch described.Error.Code() {
			case kafka.ErrNoError:
				topics[described.Name] = topic{id: topicID(described.TopicID), partitions: int32(len(described.Partitions))}
			case kafka.ErrUnknownTopicOrPart:
			default:
				return fmt.Errorf("topic %s: %w", described.Name, described.Error)
			}
		}
		return nil
	})
}

func topicID(id kafka.UUID) string {
	high, low := uint64(id.GetMostSignificantBits()), uint64(id.GetLeastSignificantBits())
	if high == 0 && low == 0 {
		return ""
	}
	return fmt.Sprintf("%016x%016x", high, low)
}

// offsets looks up earliest, latest or a time in milliseconds. The latest offset
// is that of the first open transaction, if there is one. A time after the last
// message gives latest, unresolved.
func (c *cluster) offsets(ctx context.Context, ids []partitionID, at int64) (map[partitionID]int64, error) {
	offsets := make(map[partitionID]int64, len(ids))
	if len(ids) == 0 {
		return offsets, nil
	}
	request := make(map[kafka.TopicPartition]kafka.OffsetSpec, len(ids))
	for _, id := range ids {
		request[id.at(0)] = kafka.OffsetSpec(at)
	}
	return offsets, c.ask(ctx, "look up Kafka offsets", func(ctx context.Context) error {
		result, err := c.admin.ListOffsets(ctx, request, kafka.SetAdminIsolationLevel(kafka.IsolationLevelReadCommitted))
		if err != nil {
			return err
		}
		for partition, info := range result.ResultInfos {
			if info.Error.Code() != kafka.ErrNoError {
				return fmt.Errorf("%s: %w", idOf(partition), info.Error)
			}
			offsets[idOf(partition)] = int64(info.Offset)
		}
		for _, id := range ids {
			if offset, ok := offsets[id]; !ok || offset < 0 && at < 0 {
				return fmt.Errorf("%s: no offset in the answer", id)
			}
		}
		return nil
	})
}

func (c *cluster) spans(ctx context.Context, ids []partitionID) (map[partitionID]span, error) {
	lows, err := c.offsets(ctx, ids, earliest)
	if err != nil {
		return nil, err
	}
	highs, err := c.offsets(ctx, ids, latest)
	if err != nil {
		return nil, err
	}
	spans := make(map[partitionID]span, len(ids))
	for _, id := range ids {
		spans[id] = span{lows[id], max(lows[id], highs[id])}
	}
	return spans, nil
}

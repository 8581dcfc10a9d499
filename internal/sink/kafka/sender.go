package kafka

import (
	"cmp"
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
	"sluice/internal/option"
	"sluice/internal/sink"
)

const (
	rowsAtOnce = 16384
	// reachTimeout bounds the search for the topic, and reachStep each request of it.
	reachTimeout = 6 * time.Second
	reachStep    = 2 * time.Second
	reachPause   = 100 * time.Millisecond
)

var producerSettings = kafka.ConfigMap{
	"enable.idempotence": true,
	"message.timeout.ms": 30_000,
	"linger.ms":          2,
	// A key goes to the partition that Java's producers, and so Spark, choose.
	"partitioner":               "murmur2_random",
	"go.delivery.report.fields": "none",
	// By default each of these channels takes 8 MB or more.
	"go.events.channel.size":  64,
	"go.produce.channel.size": 1,
}

type sender struct {
	config           kafka.ConfigMap
	topic, keyColumn string
	// producer is nil until the topic has been reached, and again after an outage.
	producer *kafka.Producer
}

func open(options option.Values, _ sink.Files) (sink.Sender, error) {
	config, err := kafkaconfig.Client(options)
	if err != nil {
		return nil, err
	}
	maps.Copy(config, producerSettings)
	return &sender{config: config, topic: options["topic"], keyColumn: cmp.Or(options["key"], keyColumn)}, nil
}

func (s *sender) Pace() sink.Pace { return sink.Pace{Rows: rowsAtOnce, Calls: 1} }

func (s *sender) Close() {
	if s.producer != nil {
		s.producer.Close()
		s.producer = nil
	}
}

func (s *sender) Send(ctx context.Context, rows []sink.Row) []sink.Result {
	if s.producer == nil {
		if err := s.connect(ctx); err != nil {
			s.Close()
			return slices.Repeat([]sink.Result{{Outcome: sink.Unavailable, Cause: fmt.Errorf("reach topic %s: %w", s.topic, err)}}, len(rows))
		}
	}
	results := s.produce(ctx, rows)
	// A new producer is the one cure for a fatal error.
	if slices.ContainsFunc(results, func(r sink.Result) bool { return r.Outcome == sink.Unavailable }) {
		s.Close()
	}
	return results
}

// connect finds the topic before anything is produced, so that an outage leaves
// no doubt about any row.
func (s *sender) connect(ctx context.Context) (err error) {
	if s.producer, err = kafka.NewProducer(&s.config); err != nil {
		return err
	}
	var complaint atomic.Pointer[kafka.Error]
	go func(events <-chan kafka.Event) {
		for event := range events {
			if failure, ok := event.(kafka.Error); ok && failure.Code() != kafka.ErrAllBrokersDown {
				complaint.Store(&failure)
			}
		}
	}(s.producer.Events())

	for deadline := time.Now().Add(reachTimeout); ; time.Sleep(reachPause) {
		var metadata *kafka.Metadata
		if metadata, err = s.producer.GetMetadata(&s.topic, false, int(reachStep.Milliseconds())); err == nil {
			failure := metadata.Topics[s.topic].Error
			if failure.Code() == kafka.ErrNoError {
				return nil
			}
			err = failure // which passes if the topic is just being created
		} else if failure := complaint.Load(); failure != nil {
			err = *failure // which says why there was no answer
		}
		if ctx.Err() != nil || time.Now().After(deadline) || fault.ClassOf(kafkaconfig.Classify(err)) == fault.User {
			return err
		}
	}
}

func (s *sender) produce(ctx context.Context, rows []sink.Row) []sink.Result {
	results := make([]sink.Result, len(rows))
	reports := make(chan kafka.Event, len(rows))
	pending := 0
	for i, row := range rows {
		message, err := s.message(row)
		if err != nil {
			results[i] = sink.Result{Outcome: sink.Rejected, Cause: err}
			continue
		}
		message.Opaque = i
		if err := s.producer.Produce(message, reports); err != nil {
			results[i] = s.failure(row, err)
			continue
		}
		pending++
	}
	for stop := ctx.Done(); pending > 0; {
		select {
		case <-stop:
			// Every message is then reported at once.
			stop, _ = nil, s.producer.Purge(kafka.PurgeQueue|kafka.PurgeInFlight)
		case event := <-reports:
			pending--
			if report := event.(*kafka.Message); report.TopicPartition.Error != nil {
				i := report.Opaque.(int)
				results[i] = s.failure(rows[i], report.TopicPartition.Error)
			}
		}
	}
	return results
}

func (s *sender) failure(row sink.Row, err error) sink.Result {
	result := sink.Result{Outcome: sink.Unavailable, Cause: fmt.Errorf("write to topic %s: %w", s.topic, err)}
	failure, _ := errors.AsType[kafka.Error](err)
	switch failure.Code() {
	case kafka.ErrMsgSizeTooLarge, kafka.ErrRecordListTooLarge, kafka.ErrInvalidRecord, kafka.ErrInvalidMsg:
		result.Outcome = sink.Rejected
	case kafka.ErrInvalidDifferentRecord: // it shared a batch with one that was refused
		result.Outcome = sink.Deferred
	case kafka.ErrUnknownPartition:
		if row.Cell(partitionColumn) != nil {
			result.Outcome = sink.Rejected
		}
	case kafka.ErrTopicAuthorizationFailed, kafka.ErrClusterAuthorizationFailed, kafka.ErrUnknownTopic, kafka.ErrUnknownTopicOrPart, kafka.ErrQueueFull:
	default:
		result.Uncertain = true
	}
	return result
}

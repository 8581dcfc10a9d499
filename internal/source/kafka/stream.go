package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source"
)

const (
	// checkInterval is how stale our knowledge of the topics' partitions and IDs
	// may be when a slice is handed over. The client needs longer than this to
	// start fetching from a topic that was created again, which it does silently.
	checkInterval = 100 * time.Millisecond
	// lagInterval is how stale the lag may be while a round lasts.
	lagInterval = time.Second
	// A message ends a wait at once. Without any, the brokers are asked less often as time passes.
	quietPerLook, mostQuietLook = 5, 2 * time.Second
	// stallTimeout is how long messages that are known to exist may take to come.
	stallTimeout = 45 * time.Second
)

type stream struct {
	*reader
	bounded bool
	fetcher *fetcher // nil until needed, and again after each survey

	position   position
	handedOver json.RawMessage // the last position that the engine has
	partitions []*partition    // in order
	opening    *survey         // the first one, until Next follows it

	topics              map[string]topic
	listed              []string // all of the cluster's topics
	checkedAt, listedAt time.Time

	// beyond counts the offsets that were past this round at measuredAt.
	beyond     int64
	measuredAt time.Time
}

func openStream(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
	r, err := newReader(ctx, env, options)
	if err != nil {
		return nil, err
	}
	s := &stream{reader: r, bounded: from.Bounded}
	if err := s.open(ctx, from.Position); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// open leaves it to Next to report any loss, so that LostHistory can be asked.
func (s *stream) open(ctx context.Context, from json.RawMessage) (err error) {
	if s.position, err = parsePosition(from); err != nil {
		return err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	s.opening = &v
	if absent := s.absent(v); absent != "" && s.bounded {
		return fault.Userf("%s: check the name, or create it", absent)
	} else if absent != "" {
		s.env.Warn(absent + "; waiting for it")
	}
	if from == nil {
		return s.placeAtStart(ctx, v)
	}
	s.handedOver, err = json.Marshal(s.position) // the store may have respelled from
	return err
}

func (s *stream) Shape(context.Context) (source.Shape, error) { return shape(s.headers), nil }

func (s *stream) Committed(json.RawMessage) {}

func (s *stream) Close() error {
	defer s.cluster.close()
	return s.stopFetching()
}

func (s *stream) stopFetching() error {
	if s.fetcher == nil {
		return nil
	}
	defer func() { s.fetcher = nil }()
	return s.fetcher.consumer.Close()
}

func (s *stream) Next(ctx context.Context) (*source.Slice, error) {
	if v := s.opening; v != nil {
		if err := s.follow(*v); err != nil {
			return nil, err
		}
		s.opening = nil
		// A start at "latest" must be committed before a restart can move it.
		if slice, err := s.sliceIfDone(); slice != nil || err != nil {
			return slice, err
		}
	}
	for deadline := time.Now().Add(stallTimeout); ; {
		if s.bounded && s.lag() == 0 {
			return nil, io.EOF
		}
		cause := s.fetch(ctx)
		if cause != nil {
			if err := s.recover(ctx, cause); err != nil {
				return nil, err
			}
		}
		if slice, err := s.slice(); slice != nil || err != nil {
			return slice, err
		}
		if cause == nil && s.lag() == 0 && !s.bounded {
			return nil, nil
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("read from Kafka: none of %d waiting messages came in %s", s.lag(), stallTimeout), cause)
		}
	}
}

func (s *stream) sliceIfDone() (*source.Slice, error) {
	if s.lag() > 0 {
		return nil, nil
	}
	return s.slice()
}

// fetch fills the queues, first beginning a round if the last one is done.
func (s *stream) fetch(ctx context.Context) (err error) {
	if s.fetcher == nil {
		config := maps.Clone(s.client)
		config["group.id"] = s.group
		if s.fetcher, err = newFetcher(config, s.partitions); err != nil {
			return err
		}
	}
	if s.lag() == 0 {
		if err := s.fetcher.awaitNext(ctx, min(max(source.PollInterval, time.Since(s.fetcher.heard)/quietPerLook), mostQuietLook)); err != nil {
			return err
		}
		if err := s.look(ctx); err != nil {
			return err
		}
	} else if err := s.measureBeyond(ctx); err != nil {
		return err
	}
	if err := s.fetcher.gather(ctx, s.sliceRoom, source.PollInterval); err != nil {
		return err
	}
	return s.checkTopics(ctx)
}

// look begins a round. On a quiet topic it is also the proof that the brokers
// are there: the client hides an outage as silence.
func (s *stream) look(ctx context.Context) error {
	if err := s.findEnds(ctx); err != nil {
		return err
	}
	return s.fetcher.beginRound()
}

func (s *stream) findEnds(ctx context.Context) error {
	ends, err := s.ends(ctx)
	if err != nil {
		return err
	}
	for _, p := range s.partitions {
		p.end = ends[p.id]
	}
	s.beyond, s.measuredAt = 0, time.Now()
	return nil
}

// measureBeyond keeps the lag true during a long round, which it does not extend.
func (s *stream) measureBeyond(ctx context.Context) error {
	if s.bounded || time.Since(s.measuredAt) < lagInterval {
		return nil
	}
	ends, err := s.ends(ctx)
	if err != nil {
		return err
	}
	s.beyond, s.measuredAt = 0, time.Now()
	for _, p := range s.partitions {
		s.beyond += max(0, ends[p.id]-p.end)
	}
	return nil
}

func (s *stream) ends(ctx context.Context) (map[partitionID]int64, error) {
	ids := make([]partitionID, len(s.partitions))
	for i, p := range s.partitions {
		ids[i] = p.id
	}
	ends, err := s.cluster.offsets(ctx, ids, latest)
	if _, answered := errors.AsType[kafka.Error](err); answered {
		return nil, fmt.Errorf("%w: %w", errMoved, err)
	} else if err != nil {
		return nil, err
	}
	for _, p := range s.partitions {
		if ends[p.id] < p.fetched {
			return nil, fmt.Errorf("%w: %s ends at %d", errMoved, p.id, ends[p.id])
		}
	}
	return ends, nil
}

func (s *stream) checkTopics(ctx context.Context) error {
	if time.Since(s.checkedAt) < checkInterval {
		return nil
	}
	topics, err := s.findTopics(ctx)
	if err != nil {
		return err
	}
	if s.checkedAt = time.Now(); !maps.Equal(topics, s.topics) {
		return errMoved
	}
	return nil
}

// recover surveys the cluster again if the cause calls for that, and returns
// any other cause.
func (s *stream) recover(ctx context.Context, cause error) error {
	truncated := errors.Is(cause, errTruncated)
	if !truncated && !errors.Is(cause, errMoved) {
		return cause
	}
	if err := s.stopFetching(); err != nil {
		return err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	if err := s.follow(v); err != nil || !truncated {
		return err
	}
	return s.lose("%v", cause)
}

// lag counts the offsets that are left of this round.
func (s *stream) lag() (offsets int64) {
	for _, p := range s.partitions {
		offsets += max(0, p.end-p.Next)
	}
	return offsets
}

// slice takes from the queues. It is nil if the position has not moved.
func (s *stream) slice() (*source.Slice, error) {
	room := s.sliceRoom
	var runs [][]*kafka.Message
	var origins []string
	for _, p := range s.partitions {
		if run := p.take(&room); len(run) > 0 {
			runs = append(runs, run)
			origins = append(origins, fmt.Sprintf("%s offsets %d to %d", p.id, run[0].TopicPartition.Offset, run[len(run)-1].TopicPartition.Offset))
		}
	}
	position, err := json.Marshal(s.position)
	if err != nil || len(runs) == 0 && bytes.Equal(position, s.handedOver) {
		return nil, err
	}
	s.handedOver = position
	slice := &source.Slice{Shape: shape(s.headers), Rows: s.sliceRoom.rows - room.rows, Origin: summarize(origins),
		Position: position, Partial: s.lag() > 0, Lag: source.Lag{Amount: s.lag() + s.beyond, Unit: "messages"}}
	if len(runs) > 0 {
		slice.Query, slice.Release = s.rows.offer(slices.Concat(runs...))
	}
	return slice, nil
}

func summarize(origins []string) string {
	const shown = 6
	if len(origins) <= shown {
		return strings.Join(origins, ", ")
	}
	return fmt.Sprintf("%s and %d more partitions", strings.Join(origins[:shown], ", "), len(origins)-shown)
}

package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/internal/source"
)

const (
	// lookInterval is how often a stream that fetches nothing itself asks for new messages.
	lookInterval = 25 * time.Millisecond
	// partPatience is how long a part waits to fill its slice. One that came early would
	// gain nothing, as the commit waits for all parts.
	partPatience = 2 * time.Second
)

// stretch is what is left of a round in one partition. A part and its receipt are each
// a list of them.
type stretch struct {
	Topic   string `json:"topic"`
	TopicID string `json:"id,omitempty"`
	Number  int32  `json:"partition"`
	Next    int64  `json:"next"`
	End     int64  `json:"end"`
}

func (st stretch) id() partitionID { return partitionID{st.Topic, st.Number} }

func (s *stream) stretches(partitions []*partition) []stretch {
	list := make([]stretch, len(partitions))
	for i, p := range partitions {
		list[i] = stretch{p.id.topic, s.position[p.id.topic].ID, p.id.number, p.Next, p.end}
	}
	return list
}

// Divide gives each part a run of neighbouring partitions, and the same run for as long
// as n stays, so that its reader can keep fetching ahead.
func (s *stream) Divide(ctx context.Context, n int) ([][]byte, error) {
	if s.opening != nil {
		if err := s.follow(*s.opening); err != nil {
			return nil, err
		}
		if s.lag() == 0 { // Next may have the starting position to hand over
			return nil, source.ErrUndivided
		}
		s.opening = nil
	}
	if len(s.partitions) < 2 || s.bounded && s.lag() == 0 {
		return nil, source.ErrUndivided
	}
	if err := s.dropFetched(); err != nil {
		return nil, err
	}
	if cause := s.awaitRound(ctx); cause != nil {
		if err := s.recover(ctx, cause); err != nil {
			return nil, err
		}
		return nil, source.ErrUndivided
	}
	if s.lag() == 0 {
		return nil, nil
	}
	parts, all := make([][]byte, n), s.stretches(s.partitions)
	for i := range parts {
		run := all[i*len(all)/n : (i+1)*len(all)/n]
		if slices.ContainsFunc(run, func(st stretch) bool { return st.Next < st.End }) {
			parts[i], _ = json.Marshal(run) // plain data always marshals
		}
	}
	return parts, nil
}

// dropFetched forgets the messages that Next has fetched and not handed over.
func (s *stream) dropFetched() error {
	for _, p := range s.partitions {
		if len(p.queue) > 0 {
			p.queue, p.fetched = nil, p.Next
		}
	}
	return s.stopFetching()
}

// awaitRound begins a round if the last one is done, waiting up to a poll for messages.
func (s *stream) awaitRound(ctx context.Context) error {
	for deadline := time.Now().Add(source.PollInterval); s.lag() == 0 && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(s.measuredAt.Add(lookInterval))):
		}
		if err := s.findEnds(ctx); err != nil {
			return err
		}
	}
	if err := s.measureBeyond(ctx); err != nil {
		return err
	}
	return s.checkTopics(ctx)
}

// ReadPart reads as much of the part as fits one slice.
func (s *stream) ReadPart(ctx context.Context, part []byte) (*source.Slice, []byte, error) {
	var asked []stretch
	if err := json.Unmarshal(part, &asked); err != nil {
		return nil, nil, fmt.Errorf("read a part of a Kafka round: %w", err)
	}
	if err := s.moveTo(ctx, asked); err != nil {
		return nil, nil, err
	}
	for deadline := time.Now().Add(partPatience); !s.isGathered() && time.Now().Before(deadline); {
		if err := s.fetch(ctx); err != nil {
			return nil, nil, err
		}
	}
	slice, err := s.Next(ctx)
	if err != nil {
		return nil, nil, err
	}
	slice.Position = nil
	receipt, err := json.Marshal(s.stretches(s.partitions))
	return slice, receipt, err
}

// isGathered reports that the queues hold the rest of the round, or a full slice.
func (s *stream) isGathered() bool {
	room := s.sliceRoom
	for _, p := range s.partitions {
		p.spend(&room)
	}
	return room.spent() || !slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.fetched < p.end })
}

// moveTo makes the stretches the stream's only round. If they begin where the last
// ones were left, what has been fetched ahead stays.
func (s *stream) moveTo(ctx context.Context, asked []stretch) error {
	follows := slices.EqualFunc(asked, s.stretches(s.partitions), func(a, b stretch) bool { a.End = b.End; return a == b })
	if !follows {
		if err := s.assign(ctx, asked); err != nil {
			return err
		}
	}
	for i, p := range s.partitions {
		p.end = asked[i].End
	}
	var err error
	if s.handedOver, err = json.Marshal(s.position); err != nil || s.fetcher == nil {
		return err
	}
	return s.fetcher.beginRound()
}

// assign fails on any loss: what to do about one is for the dividing stream to decide.
func (s *stream) assign(ctx context.Context, asked []stretch) error {
	if err := s.stopFetching(); err != nil {
		return err
	}
	s.bounded, s.failOnDataLoss, s.opening, s.partitions, s.position = true, true, nil, nil, position{}
	chosen := map[string][]int32{}
	for _, st := range asked {
		chosen[st.Topic] = append(chosen[st.Topic], st.Number)
		s.progressOf(st.id(), st.Next)
		s.position[st.Topic].ID = st.TopicID
	}
	s.selection = selection{names: slices.Sorted(maps.Keys(chosen)), partitions: chosen}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	return s.follow(v)
}

// Join takes each partition as far as its part's reader came.
func (s *stream) Join(receipts [][]byte) (*source.Slice, error) {
	reached := map[partitionID]int64{}
	for _, receipt := range receipts {
		var read []stretch
		if err := json.Unmarshal(receipt, &read); err != nil {
			return nil, fmt.Errorf("read the receipt for a part of a Kafka round: %w", err)
		}
		for _, st := range read {
			reached[st.id()] = st.Next
		}
	}
	if slices.ContainsFunc(s.partitions, func(p *partition) bool { return reached[p.id] > max(p.Next, p.end) }) {
		return nil, nil
	}
	for _, p := range s.partitions {
		p.fetched = max(p.fetched, reached[p.id])
	}
	return s.slice()
}

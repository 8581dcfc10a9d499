package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/internal/fault"
)

const (
	// patternInterval spaces out the listing of all topics, which a large cluster feels.
	patternInterval = 3 * time.Second
	// newsDelay lets the news of a fresh topic reach every broker.
	newsDelay = 250 * time.Millisecond
)

// survey is what the cluster holds of the selection.
type survey struct {
	topics map[string]topic
	spans  map[partitionID]span
}

// findTopics describes the selected topics that exist.
func (s *stream) findTopics(ctx context.Context) (map[string]topic, error) {
	names := slices.Concat(s.selection.names, slices.Collect(maps.Keys(s.position)))
	if s.selection.pattern != nil {
		if time.Since(s.listedAt) >= patternInterval {
			all, err := s.cluster.topicNames(ctx)
			if err != nil {
				return nil, err
			}
			s.listed, s.listedAt = all, time.Now()
		}
		names = append(names, s.listed...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !s.selection.wantsTopic(name) })
	slices.Sort(names)
	names = slices.Compact(names)
	topics, err := s.cluster.describe(ctx, names)
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return s.replaced(name, topics) != "" }) {
		return topics, err
	}
	time.Sleep(newsDelay) // before we call a topic lost
	return s.cluster.describe(ctx, names)
}

// replaced says what became of a selected topic that is not the one we have
// read, or returns "".
func (s *stream) replaced(name string, topics map[string]topic) string {
	known := s.position[name]
	if known == nil || !s.selection.wantsTopic(name) {
		return ""
	}
	now, exists := topics[name]
	switch {
	case !exists:
		return "was deleted"
	case known.ID != "" && now.id != "" && known.ID != now.id,
		slices.Max(append(slices.Collect(maps.Keys(known.Partitions)), -1)) >= now.partitions:
		return "was deleted and created again"
	}
	return ""
}

func (s *stream) survey(ctx context.Context) (v survey, err error) {
	if v.topics, err = s.findTopics(ctx); err != nil {
		return v, err
	}
	var ids []partitionID
	for name, t := range v.topics {
		for number := range t.partitions {
			if id := (partitionID{name, number}); s.selection.wants(id) {
				ids = append(ids, id)
			}
		}
	}
	for name, numbers := range s.selection.partitions {
		if t, exists := v.topics[name]; exists && (slices.Min(numbers) < 0 || slices.Max(numbers) >= t.partitions) {
			return v, fault.Userf("option %s names partitions %v of %s, which has 0 to %d", optAssign, numbers, name, t.partitions-1)
		}
	}
	v.spans, err = s.cluster.spans(ctx, ids)
	return v, err
}

// absent describes the part of the selection that does not exist yet, or is "".
func (s *stream) absent(v survey) string {
	if s.selection.pattern != nil && len(v.topics) == 0 && len(s.position) == 0 {
		return fmt.Sprintf("no Kafka topic matches %s", s.selection.pattern)
	}
	for _, name := range s.selection.names {
		if _, exists := v.topics[name]; !exists && s.position[name] == nil {
			return fmt.Sprintf("Kafka topic %s does not exist", name)
		}
	}
	return ""
}

// placeAtStart gives a new stream the position that its options ask for.
func (s *stream) placeAtStart(ctx context.Context, v survey) error {
	if err := s.asked.start.check(optStarting, v.spans); err != nil {
		return err
	}
	var since map[partitionID]int64
	if s.asked.since != nil {
		var err error
		if since, err = s.cluster.offsets(ctx, slices.Collect(maps.Keys(v.spans)), s.asked.since.UnixMilli()); err != nil {
			return err
		}
	}
	for id, held := range v.spans {
		start := s.asked.start.resolve(id, held)
		if offset, ok := since[id]; ok && offset >= 0 {
			start = min(offset, held.high)
		} else if ok {
			start = held.high
		}
		s.progressOf(id, start)
	}
	return nil
}

// progressOf returns a partition's entry in the position, new ones at start.
func (s *stream) progressOf(id partitionID, start int64) *progress {
	if s.position[id.topic] == nil {
		s.position[id.topic] = &topicPosition{Partitions: map[int32]*progress{}}
	}
	partitions := s.position[id.topic].Partitions
	if partitions[id.number] == nil {
		partitions[id.number] = &progress{First: start, Next: start}
	}
	return partitions[id.number]
}

// follow reads what the survey found from now on: new partitions from their
// beginning, and the others from where they were, unless that is gone.
func (s *stream) follow(v survey) error {
	for _, name := range slices.Sorted(maps.Keys(s.position)) {
		if fate := s.replaced(name, v.topics); fate != "" {
			if err := s.lose("topic %s %s, and with it any unread messages (%s)", name, fate, s.position[name].unread()); err != nil {
				return err
			}
			delete(s.position, name)
		}
	}
	before := map[*progress]*partition{}
	for _, p := range s.partitions {
		before[p.progress] = p
	}
	s.partitions = nil
	for _, id := range slices.SortedFunc(maps.Keys(v.spans), partitionID.compare) {
		held := v.spans[id]
		progress := s.progressOf(id, held.low)
		s.position[id.topic].ID = v.topics[id.topic].id
		p := before[progress]
		if p == nil {
			p = &partition{id: id, progress: progress, fetched: progress.Next}
		}
		if p.end == 0 || !s.bounded {
			p.end = s.asked.end.resolve(id, held)
		}
		if err := s.keepWithin(p, held); err != nil {
			return err
		}
		s.partitions = append(s.partitions, p)
	}
	s.topics, s.checkedAt, s.beyond = v.topics, time.Now(), 0
	return nil
}

func (s *stream) keepWithin(p *partition, held span) error {
	switch from := p.fetched; {
	case from < held.low:
		p.fetched = held.low
		return s.lose("offsets %d to %d of %s expired or were deleted before they were read", from, held.low-1, p.id)
	case from > held.high:
		p.First, p.Next, p.queue, p.fetched, p.end = held.low, held.low, nil, held.low, held.high
		return s.lose("%s was read up to offset %d but now ends at %d, so it was cut short or created again", p.id, from, held.high)
	}
	return nil
}

// lose stops the stream, or warns if the user has chosen to go on.
func (s *stream) lose(format string, args ...any) error {
	loss := fmt.Sprintf(format, args...)
	if !s.failOnDataLoss {
		s.env.Warn("Kafka lost messages: " + loss)
		return nil
	}
	return fault.As(fault.DataLost, fmt.Errorf("read from Kafka: %s; to go on with what is left, set %s => false or run a full refresh", loss, optFail))
}

func (t *topicPosition) unread() string {
	var parts []string
	for _, number := range slices.Sorted(maps.Keys(t.Partitions)) {
		parts = append(parts, fmt.Sprintf("partition %d from offset %d", number, t.Partitions[number].Next))
	}
	return strings.Join(parts, ", ")
}

// LostHistory describes what this stream has read and a new one would not find.
func (s *stream) LostHistory(ctx context.Context) (string, error) {
	v, err := s.survey(ctx)
	if err != nil {
		return "", err
	}
	var gone []string
	for name, known := range s.position {
		fate := s.replaced(name, v.topics)
		for number, read := range known.Partitions {
			id := partitionID{name, number}
			held, selected := v.spans[id]
			switch {
			case read.Next == read.First:
			case fate != "":
				gone = append(gone, fmt.Sprintf("topic %s %s", name, fate))
			case selected && held.high < read.Next:
				gone = append(gone, fmt.Sprintf("offsets %d to %d of %s are gone", max(held.high, read.First), read.Next-1, id))
			case selected && held.low > read.First:
				gone = append(gone, fmt.Sprintf("offsets %d to %d of %s have expired", read.First, min(held.low, read.Next)-1, id))
			case selected && s.asked.start.resolve(id, span{earliest, latest}) == latest:
				gone = append(gone, fmt.Sprintf("%s would skip all that was read of %s, as it says latest", optStarting, name))
			}
		}
	}
	slices.Sort(gone)
	return strings.Join(slices.Compact(gone), "; "), nil
}

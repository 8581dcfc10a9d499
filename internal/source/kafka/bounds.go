package kafka

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
)

// Kafka and Spark spell a partition's two ends with these offsets.
const (
	latest   int64 = -1
	earliest int64 = -2
)

// bound is where a read starts or ends in each partition.
type bound struct {
	offsets map[string]map[int32]int64
	others  int64 // earliest or latest, for a partition not in offsets
}

// span is the offsets that a partition holds: from low to before high.
type span struct{ low, high int64 }

func (b bound) resolve(id partitionID, held span) int64 {
	offset, ok := b.offsets[id.topic][id.number]
	if !ok {
		offset = b.others
	}
	switch offset {
	case earliest:
		return held.low
	case latest:
		return held.high
	}
	return offset
}

// readRange is the part of each partition that the user asked for.
type readRange struct {
	start, end bound
	since      *time.Time // in place of start
}

func checkRange(options option.Checked, streaming bool) error {
	if given(options, optStarting) && given(options, optTimestamp) {
		return fault.Userf("give either %s or %s", optStarting, optTimestamp)
	}
	if streaming && given(options, optEnding) {
		return fault.Userf("a stream has no end: remove %s, or read without STREAM", optEnding)
	}
	r, err := parseRange(options.Values)
	if err == nil && !streaming && r.start.others == latest {
		return fault.Userf("%s => 'latest' would give no rows without STREAM", optStarting)
	}
	return err
}

func parseRange(values option.Values) (r readRange, err error) {
	if r.start, err = parseBound(optStarting, values[optStarting], earliest); err != nil {
		return r, err
	}
	if r.end, err = parseBound(optEnding, values[optEnding], latest); err != nil {
		return r, err
	}
	if r.end.others == earliest {
		return r, fault.Userf("%s => 'earliest' would give no rows", optEnding)
	}
	text := values[optTimestamp]
	if text == "" {
		return r, nil
	}
	since, err := time.Parse(time.RFC3339, text)
	if millis, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
		since, err = time.UnixMilli(millis), nil
	}
	if err != nil || since.UnixMilli() < 0 {
		return r, fault.Userf("option %s is %q but must be milliseconds since 1970, or a later time such as 2026-07-02T09:15:30Z", optTimestamp, text)
	}
	r.since = &since
	return r, nil
}

func parseBound(name, text string, others int64) (bound, error) {
	b := bound{others: others}
	switch strings.ToLower(text) {
	case "":
		return b, nil
	case "earliest":
		return bound{others: earliest}, nil
	case "latest":
		return bound{others: latest}, nil
	}
	if err := json.Unmarshal([]byte(text), &b.offsets); err != nil {
		return b, fault.Userf(`option %s is %q but must be earliest, latest, or offsets such as {"orders": {"0": 23}}`, name, text)
	}
	for topic, offsets := range b.offsets {
		for number, offset := range offsets {
			if offset < earliest {
				return b, fault.Userf("option %s has offset %d for %s: the only negative ones are -1 (latest) and -2 (earliest)", name, offset, partitionID{topic, number})
			}
		}
	}
	return b, nil
}

// check refuses offsets for partitions that are not read, or that lie ahead.
func (b bound) check(name string, held map[partitionID]span) error {
	for topic, offsets := range b.offsets {
		for number, offset := range offsets {
			id := partitionID{topic, number}
			if s, ok := held[id]; !ok {
				return fault.Userf("option %s names %s, which does not exist or is not being read", name, id)
			} else if offset > s.high {
				return fault.Userf("option %s has offset %d for %s, which ends at %d", name, offset, id, s.high)
			}
		}
	}
	return nil
}

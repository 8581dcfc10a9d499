// Package kafka reads Kafka topics, and Azure Event Hubs through its Kafka endpoint.
//
// Partitions are assigned by hand at the offsets of the engine's commit. No
// consumer group is joined and nothing is written to the cluster.
//
// A stream works in rounds. It looks up where each partition ends, hands over
// everything before those ends, and only then looks again. Messages beyond an
// end wait for the next round, so the last slice of a round leaves all partitions
// at one moment, and a fast partition cannot make a slow one late.
//
// A gap in offsets is normal: transaction markers, aborted messages and
// compaction all leave them. Loss is a position outside the partition's range,
// or a topic that is gone or has another ID.
package kafka

import (
	"context"
	"slices"

	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
	"sluice/internal/source"
)

const (
	optSubscribe = "subscribe"
	optPattern   = "subscribePattern"
	optAssign    = "assign"
	optStarting  = "startingOffsets"
	optTimestamp = "startingTimestamp"
	optEnding    = "endingOffsets"
	optMaxRows   = "maxOffsetsPerTrigger"
	optFail      = "failOnDataLoss"
	optHeaders   = "includeHeaders"
	optGroup     = "kafka.group.id"
)

var topicOptions = []option.Spec{
	{Name: optSubscribe, Doc: "Topics, separated by commas."},
	{Name: optPattern, Doc: "A regular expression that must match a topic's whole name."},
	{Name: optAssign, Doc: "Chosen partitions, as in `{\"orders\": [0, 2]}`."},
}

var readOptions = []option.Spec{
	{Name: optStarting, Doc: "`earliest` (if not set), `latest`, or offsets as in `{\"orders\": {\"0\": 23, \"1\": -1}}`, where -1 is latest and -2 earliest."},
	{Name: optTimestamp, Doc: "Start at the first message at or after this time: milliseconds since 1970, or `2026-07-02T09:15:30Z`."},
	{Name: optEnding, Doc: "Without `STREAM` only: `latest` (if not set), or the offsets to stop before."},
	{Name: optMaxRows, Kind: option.Count, Default: "200000", Doc: "The most messages in one step."},
	{Name: optFail, Kind: option.Bool, Default: "true", Doc: "`false` logs a warning and goes on when unread messages are gone."},
	{Name: optHeaders, Kind: option.Bool, Default: "false", Doc: "Adds the column `headers`."},
	{Name: optGroup, Default: "sluice", Doc: "The group that the client names to the brokers. It is never joined."},
}

// Kind is read_kafka.
var Kind = source.Kind{
	Name:       "read_kafka",
	Options:    slices.Concat(topicOptions, readOptions, kafkaconfig.Options),
	Check:      check,
	Addresses:  kafkaconfig.Addresses,
	Describe:   describe,
	OpenStream: openStream,
	OpenBatch:  openBatch,
}

func check(options option.Checked, streaming bool) error {
	if err := kafkaconfig.Check(options); err != nil {
		return err
	}
	if err := checkSelection(options); err != nil {
		return err
	}
	return checkRange(options, streaming)
}

func describe(_ context.Context, _ source.Env, options option.Values) (source.Shape, error) {
	return shape(options.Bool(optHeaders)), nil
}

// Package kafka writes each row as a message to one topic.
//
// The producer is idempotent and one call is under way at a time, so a
// partition gets its rows in order, and librdkafka's own retries repeat none.
package kafka

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sink"
)

// The columns that have a meaning, as in Spark.
const (
	keyColumn       = "key"
	valueColumn     = "value"
	headersColumn   = "headers"
	partitionColumn = "partition"
)

var validTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Kind is the sink of TYPE kafka.
var Kind = sink.Kind{
	Name: "kafka",
	Options: slices.Concat([]option.Spec{
		{Name: "topic", Required: true, Doc: "The topic to write to."},
		{Name: "key", Doc: "The column that is the message's key, in place of the one named `key`."},
	}, kafkaconfig.Options),
	Check:     check,
	Addresses: kafkaconfig.Addresses,
	Open:      open,
}

func check(options option.Checked, _ sink.Files, columns schema.Columns) error {
	if err := options.RefuseSecrets("topic", "key"); err != nil {
		return err
	}
	mistakes := []error{kafkaconfig.Check(options), sink.CheckColumn("option key", options.Values["key"], columns)}
	if topic := options.Values["topic"]; !validTopic.MatchString(topic) {
		mistakes = append(mistakes, fault.Userf("%q cannot name a topic: use up to 249 letters, digits and . _ -", topic))
	}
	if i := columns.Index(headersColumn); i >= 0 && !holdsHeaders(columns[i].Type) {
		mistakes = append(mistakes, fault.Userf("column headers is %s but must be ARRAY<STRUCT<key: STRING, value: BINARY>>", columns[i].Type))
	}
	if i := columns.Index(partitionColumn); i >= 0 && columns.Index(valueColumn) >= 0 && columns[i].Type.Kind != schema.Integer {
		mistakes = append(mistakes, fault.Userf("column partition is %s but must be INT", columns[i].Type))
	}
	return errors.Join(mistakes...)
}

func holdsHeaders(t schema.Type) bool {
	if t.Kind != schema.Array {
		return false
	}
	fields := t.Element.Fields
	return len(fields) == 2 && fields.Index("key") == 0 && fields[0].Type.Kind == schema.String && fields.Index("value") == 1
}

// message makes a message of a row.
func (s *sender) message(row sink.Row) (*kafka.Message, error) {
	message := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &s.topic, Partition: kafka.PartitionAny}}
	var keyErr, headersErr, valueErr, partitionErr error
	message.Key, keyErr = row.Bytes(s.keyColumn)
	message.Headers, headersErr = headersOf(row)
	if row.Columns.Index(valueColumn) < 0 {
		message.Value = row.JSON()
	} else {
		message.Value, valueErr = row.Bytes(valueColumn)
		message.TopicPartition.Partition, partitionErr = partitionOf(row)
	}
	return message, errors.Join(keyErr, headersErr, valueErr, partitionErr)
}

func partitionOf(row sink.Row) (int32, error) {
	cell := row.Cell(partitionColumn)
	if cell == nil {
		return kafka.PartitionAny, nil
	}
	partition, err := strconv.ParseUint(string(cell), 10, 31)
	if err != nil {
		return 0, fault.Userf("%s is not a partition's number", cell)
	}
	return int32(partition), nil
}

func headersOf(row sink.Row) ([]kafka.Header, error) {
	cell := row.Cell(headersColumn)
	if cell == nil {
		return nil, nil
	}
	var given []struct {
		Key   *string
		Value json.RawMessage
	}
	if err := json.Unmarshal(cell, &given); err != nil {
		return nil, err
	}
	var headers []kafka.Header
	for _, header := range given {
		if header.Key == nil {
			return nil, errors.New("a header's key is NULL")
		}
		value, err := sink.CellBytes(header.Value, row.Columns[row.Columns.Index(headersColumn)].Type.Element.Fields[1].Type)
		if err != nil {
			return nil, err
		}
		headers = append(headers, kafka.Header{Key: *header.Key, Value: value})
	}
	return headers, nil
}

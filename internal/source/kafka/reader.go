package kafka

import (
	"context"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
	"sluice/internal/source"
)

// A slice takes one part in memoryPerSlice of the pipeline's memory, up to maxSliceBytes.
// Two are held at a time, and a step makes several copies of one.
const (
	memoryPerSlice = 16
	maxSliceBytes  = 128 << 20
)

// reader is what a stream and a batch both need: their options, parsed, and
// their ways to the cluster and into DuckDB.
type reader struct {
	client         kafka.ConfigMap
	group          string
	selection      selection
	asked          readRange
	sliceRoom      budget
	failOnDataLoss bool
	headers        bool

	env     source.Env
	rows    *rowFunction
	cluster *cluster
}

func newReader(ctx context.Context, env source.Env, options option.Values) (_ *reader, err error) {
	r := &reader{env: env, group: options[optGroup], failOnDataLoss: options.Bool(optFail), headers: options.Bool(optHeaders),
		sliceRoom: budget{rows: options.Count(optMaxRows), bytes: maxSliceBytes}}
	if r.sliceRoom.spent() { // a secret's value has passed no check yet
		return nil, fault.Userf("option %s must be a whole number above zero", optMaxRows)
	}
	var memory int64
	if err := env.DB.QueryRowContext(ctx, "SELECT parse_formatted_bytes(current_setting('memory_limit'))").Scan(&memory); err != nil {
		return nil, fmt.Errorf("find the pipeline's memory limit: %w", err)
	}
	r.sliceRoom.bytes = min(r.sliceRoom.bytes, memory/memoryPerSlice)
	if r.client, err = kafkaconfig.Client(options); err != nil {
		return nil, err
	}
	if r.selection, err = parseSelection(options); err != nil {
		return nil, err
	}
	if r.asked, err = parseRange(options); err != nil {
		return nil, err
	}
	if r.rows, err = registerRows(ctx, env, r.headers); err != nil {
		return nil, fmt.Errorf("prepare DuckDB for Kafka messages: %w", err)
	}
	if r.cluster, err = connect(r.client); err != nil {
		return nil, err
	}
	return r, nil
}

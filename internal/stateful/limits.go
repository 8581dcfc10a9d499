package stateful

import (
	"fmt"
	"strconv"
)

// The table properties that set Limits.
const (
	MaxRowsProperty    = "sluice.state.maxRows"
	memoryRowsProperty = "sluice.state.memoryRows"
)

// Limits bound each of a flow's Tables.
type Limits struct {
	// MaxRows is how many live rows it may hold.
	MaxRows int64
	// MemoryRows is how many rows of a join's side are copied into DuckDB. The others are
	// filed: read from the log's files when the other side has new rows, so that a join's
	// memory does not follow its state.
	MemoryRows int64
}

// ReadLimits takes them from the properties of a flow's target.
func ReadLimits(properties map[string]string) (limits Limits, err error) {
	if limits.MaxRows, err = readCount(properties, MaxRowsProperty, 100_000_000); err == nil {
		limits.MemoryRows, err = readCount(properties, memoryRowsProperty, 500_000)
	}
	return limits, err
}

func readCount(properties map[string]string, name string, byDefault int64) (int64, error) {
	text, given := properties[name]
	if !given {
		return byDefault, nil
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%s must be a whole number above 0, not '%s'", name, text)
	}
	return count, nil
}

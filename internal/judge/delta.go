package judge

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"
)

//go:embed delta.py
var deltaScript string

// DeltaRequest says what delta-rs is to read.
type DeltaRequest struct {
	// Location is a folder, or an s3:// address that the AWS environment reaches.
	Location string
	// Version is a commit's number; nil means the newest.
	Version *int64
	// Only names the columns that Rows are to have; nil means all.
	Only []string
	// CheckSkipping looks up every value of every plain column, and fails the test
	// if skipping files by their statistics loses a row. It is for small tables.
	CheckSkipping bool
}

// DeltaColumn has its type in Delta's words, such as array<struct<x:long>>.
type DeltaColumn struct{ Name, Type, Comment string }

// DeltaTable is a table as delta-rs sees it.
type DeltaTable struct {
	Version     int64
	Description string
	Columns     []DeltaColumn
	Files       int
	// Rows are sorted as text. Values read NULL, true, 1.50, 0x00ff, [1, 2],
	// {k: v} and, in UTC, 2024-01-31 12:00:00.
	Rows [][]string
}

// ReadDelta reads a Delta table with delta-rs.
func ReadDelta(t testing.TB, request DeltaRequest) DeltaTable {
	t.Helper()
	tables, err := ReadDeltas(t, request)
	must(t, err)
	return tables[0]
}

// ReadDeltas reads several tables for the price of starting delta-rs once.
func ReadDeltas(t testing.TB, requests ...DeltaRequest) ([]DeltaTable, error) {
	t.Helper()
	argument, err := json.Marshal(requests)
	must(t, err)
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), Python(t, "deltalake==1.8.0", "pyarrow==27.0.0"), "-c", deltaScript, string(argument))
	command.Stderr = &complaints
	output, err := command.Output()
	var replies []struct {
		DeltaTable
		Lost []string
	}
	if err == nil {
		err = json.Unmarshal(output, &replies)
	}
	if err != nil {
		return nil, fmt.Errorf("read with delta-rs: %w\n%s", err, &complaints)
	}
	var tables []DeltaTable
	for _, reply := range replies {
		for _, loss := range reply.Lost {
			t.Error(loss)
		}
		tables = append(tables, reply.DeltaTable)
	}
	return tables, nil
}

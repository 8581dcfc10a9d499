// Package deltalog spells the files of a Delta log: commits, checkpoints and
// the statistics in them. It uses the lowest protocol, reader 1 and writer 2, so
// that every reader opens the table. It never reads a log: the catalog is the
// truth, and the log is published from it.
package deltalog

import (
	"encoding/json"

	"sluice/internal/schema"
)

// Action is one line of a commit, or one row of a checkpoint. One field is set.
type Action struct {
	CommitInfo *CommitInfo `json:"commitInfo,omitempty"`
	Protocol   *protocol   `json:"protocol,omitempty"`
	// MetaData is a result of Metadata.
	MetaData json.RawMessage `json:"metaData,omitempty"`
	Add      *Add            `json:"add,omitempty"`
	Remove   *Remove         `json:"remove,omitempty"`
}

// CommitInfo says where a commit came from. All times are in Unix milliseconds.
type CommitInfo struct {
	Timestamp  int64  `json:"timestamp"`
	Operation  string `json:"operation"`
	EngineInfo string `json:"engineInfo"`
	// Version is the catalog's version that the commit shows.
	Version int64 `json:"sluiceVersion"`
}

// Add makes a file live. Path is relative to the table's folder.
type Add struct {
	Path             string   `json:"path"`
	PartitionValues  struct{} `json:"partitionValues"`
	Size             int64    `json:"size"`
	ModificationTime int64    `json:"modificationTime"`
	DataChange       bool     `json:"dataChange"`
	Stats            string   `json:"stats"`
}

// Remove ends a file's life.
type Remove struct {
	Path              string `json:"path"`
	DeletionTimestamp int64  `json:"deletionTimestamp"`
	DataChange        bool   `json:"dataChange"`
}

type protocol struct {
	MinReaderVersion int `json:"minReaderVersion"`
	MinWriterVersion int `json:"minWriterVersion"`
}

// Protocol is the action that the first commit and every checkpoint need.
func Protocol() Action { return Action{Protocol: &protocol{1, 2}} }

// Metadata describes a table. The same arguments give the same bytes.
func Metadata(id, name, description string, columns schema.Columns) json.RawMessage {
	type format struct {
		Provider string   `json:"provider"`
		Options  struct{} `json:"options"`
	}
	return encode(struct {
		ID               string    `json:"id"`
		Name             string    `json:"name"`
		Description      string    `json:"description,omitempty"`
		Format           format    `json:"format"`
		SchemaString     string    `json:"schemaString"`
		PartitionColumns [0]string `json:"partitionColumns"`
		Configuration    struct{}  `json:"configuration"`
	}{
		ID: id, Name: name, Description: description, Format: format{Provider: "parquet"},
		SchemaString: string(spellType(schema.StructOf(columns.Visible()...))),
	})
}

// Encode spells actions as a commit file.
func Encode(actions []Action) []byte {
	var lines []byte
	for _, action := range actions {
		lines = append(append(lines, encode(action)...), '\n')
	}
	return lines
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // this package's plain data always marshals
	return data
}

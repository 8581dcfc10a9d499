package deltalog

import (
	"context"
	"fmt"
	"os"

	"sluice/internal/duck"
)

// checkpointColumns is the schema that the protocol gives a checkpoint.
const checkpointColumns = `{
	protocol: 'STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER)',
	metaData: 'STRUCT(id VARCHAR, name VARCHAR, description VARCHAR, format STRUCT(provider VARCHAR, options MAP(VARCHAR, VARCHAR)),
		schemaString VARCHAR, partitionColumns VARCHAR[], createdTime BIGINT, configuration MAP(VARCHAR, VARCHAR))',
	txn: 'STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)',
	add: 'STRUCT(path VARCHAR, partitionValues MAP(VARCHAR, VARCHAR), size BIGINT, modificationTime BIGINT, dataChange BOOLEAN, stats VARCHAR)',
	remove: 'STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN)'}`

// WriteCheckpoint writes a table's whole state to a local Parquet file.
func WriteCheckpoint(ctx context.Context, db duck.Session, actions []Action, path string) error {
	lines := path + ".json"
	defer os.Remove(lines)
	if err := os.WriteFile(lines, Encode(actions), 0o600); err != nil {
		return err
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf(`
		COPY (FROM read_json([{filename: %s}], format = 'newline_delimited', hive_partitioning = false, columns = %s))
		TO %s (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE 16384)`, duck.String(lines), checkpointColumns, duck.String(path)))
	return err
}

// LastCheckpoint spells the file that tells readers where to start listing.
func LastCheckpoint(number int64, actions int) []byte {
	return fmt.Appendf(nil, `{"version":%d,"size":%d}`, number, actions)
}

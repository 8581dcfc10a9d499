package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// expiryBatch keeps each transaction of ExpireRecords short.
const expiryBatch = 5000

// expiries are the retentions of the rows that belong to no table of the lake. Each
// query selects the keys of up to $2 rows that are older than $1.
var expiries = []struct {
	table, key string
	retention  time.Duration
	expired    string
}{
	{"audit", "id", 365 * day, oldestOf("audit")},
	{"events", "id", 30 * day, oldestOf("events")},
	// A pipeline's last run stays, to say how it ended.
	{"runs", "id", 30 * day, `
		SELECT id FROM runs r WHERE finished_at < now() - $1::interval AND NOT disowned
			AND EXISTS (SELECT FROM runs WHERE pipeline_id = r.pipeline_id AND id > r.id) LIMIT $2`},
	{"outbox", "id", 7 * day, `SELECT id FROM outbox WHERE state = 'uncertain' AND due_at < now() - $1::interval LIMIT $2`},
	{"tokens", "id", 30 * day, `SELECT id FROM tokens WHERE expires_at < now() - $1::interval LIMIT $2`},
	{"sessions", "hash", 0, `SELECT hash FROM sessions WHERE least(redeem_by, expires_at) < now() - $1::interval LIMIT $2`},
}

// oldestOf looks only at a table's lowest ids, since they rise with time.
func oldestOf(table string) string {
	return `SELECT id FROM (SELECT id, at FROM ` + table + ` ORDER BY id LIMIT $2) oldest WHERE at < now() - $1::interval`
}

// ExpireRecords deletes the audit records, events, runs, uncertain deliveries,
// tokens and sessions that are past retention.
func (q Queries) ExpireRecords(ctx context.Context) (err error) {
	for _, e := range expiries {
		for {
			deleted, failure := q.db.Exec(ctx, `DELETE FROM `+e.table+` WHERE `+e.key+` = ANY (ARRAY (`+e.expired+`))`, e.retention, expiryBatch)
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("trim the table %s: %w", e.table, failure))
			}
			if deleted.RowsAffected() == 0 {
				break
			}
		}
	}
	return err
}

package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// maxShards bounds the lock spaces that are taken for shards.
const maxShards = 1 << 10

// shardLockSpace is that of shard 0; the others follow.
const shardLockSpace = leaseLockSpace + 1

// AcquireShard takes the place of one of a pipeline's shards, or returns nil if it
// is still held after a moment. The lease has no epoch, so it can commit nothing.
func (s *Store) AcquireShard(ctx context.Context, pipelineID int64, shard int) (*Lease, error) {
	lease, err := s.openLease(ctx, pipelineID)
	if err != nil {
		return nil, fmt.Errorf("lease shard %d: %w", shard, err)
	}
	if _, err = lease.session.Exec(ctx, `SELECT pg_advisory_lock($1, $2::bigint::int)`, shardLockSpace+shard, pipelineID); err == nil {
		return lease, nil
	}
	lease.Release()
	if isLockTimeout(err) {
		return nil, nil
	}
	return nil, fmt.Errorf("lease shard %d: %w", shard, err)
}

// LiveShards lists, in order, the pipeline's shards whose lease is held.
func (q Queries) LiveShards(ctx context.Context, pipelineID int64) ([]int, error) {
	shards, err := values[int](ctx, q, `
		SELECT classid::bigint - $2 FROM pg_locks
		WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND objid::bigint = $1 AND classid::bigint - $2 BETWEEN 0 AND $3
		  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		ORDER BY 1`, pipelineID, shardLockSpace, maxShards-1)
	if err != nil {
		return nil, fmt.Errorf("list the live shards: %w", err)
	}
	return shards, nil
}

// Part is one shard's task in a round, or its answer. The engine gives Body its meaning.
type Part struct {
	Round string
	Shard int
	Body  []byte
}

// ShardChannel names the Bell that rings when a shard has a task.
func ShardChannel(pipelineID int64, shard int) string {
	return fmt.Sprintf("sluice_shard_%d_%d", pipelineID, shard)
}

// PostParts gives shards their tasks.
func (q Queries) PostParts(ctx context.Context, pipelineID int64, parts []Part) error {
	var batch pgx.Batch
	for _, part := range parts {
		batch.Queue(`
			WITH posted AS (INSERT INTO parts (round, shard, pipeline_id, task) VALUES ($1, $2, $3, $4))
			SELECT pg_notify($5, '')`, part.Round, part.Shard, pipelineID, part.Body, ShardChannel(pipelineID, part.Shard))
	}
	if err := q.db.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("give the shards their parts: %w", err)
	}
	return nil
}

// Tasks lists a shard's unanswered parts, oldest first.
func (q Queries) Tasks(ctx context.Context, pipelineID int64, shard int) ([]Part, error) {
	return all[Part](ctx, q, `SELECT round, shard, task FROM parts WHERE pipeline_id = $1 AND shard = $2 AND answer IS NULL ORDER BY posted_at`,
		pipelineID, shard)
}

// AnswerPart rings the channel's Bell, unless the part has an answer or its round is over.
func (q Queries) AnswerPart(ctx context.Context, answer Part, channel string) error {
	_, err := q.db.Exec(ctx, `
		WITH answered AS (UPDATE parts SET answer = $3 WHERE round = $1 AND shard = $2 AND answer IS NULL RETURNING 1)
		SELECT pg_notify($4, '') FROM answered`, answer.Round, answer.Shard, answer.Body, channel)
	if err != nil {
		return fmt.Errorf("hand in a part: %w", err)
	}
	return nil
}

// TakeAnswers removes and returns those that a round has so far.
func (q Queries) TakeAnswers(ctx context.Context, round string) ([]Part, error) {
	return all[Part](ctx, q, `DELETE FROM parts WHERE round = $1 AND answer IS NOT NULL RETURNING round, shard, answer`, round)
}

// EndRound withdraws what is left of a round.
func (q Queries) EndRound(ctx context.Context, round string) error {
	_, err := q.db.Exec(ctx, `DELETE FROM parts WHERE round = $1`, round)
	return err
}

// ClearParts withdraws the rounds that killed attempts left, of this pipeline and of dropped ones.
func (q Queries) ClearParts(ctx context.Context, pipelineID int64) error {
	_, err := q.db.Exec(ctx, `DELETE FROM parts WHERE pipeline_id = $1 OR pipeline_id NOT IN (SELECT id FROM pipelines)`, pipelineID)
	return err
}

// Bell is a session that listens on one channel. Only one goroutine may use it.
type Bell struct{ session *pgx.Conn }

// Listen hears every ring from now on.
func (s *Store) Listen(ctx context.Context, channel string) (*Bell, error) {
	session, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("listen to the catalog database: %w", err)
	}
	bell := &Bell{session}
	if _, err := session.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
		bell.Close()
		return nil, fmt.Errorf("listen to the catalog database: %w", err)
	}
	return bell, nil
}

// Wait returns at the next ring, or after the time given.
func (b *Bell) Wait(ctx context.Context, longest time.Duration) error {
	bounded, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if _, err := b.session.WaitForNotification(bounded); err != nil && (ctx.Err() != nil || !pgconn.Timeout(err)) {
		return fmt.Errorf("listen to the catalog database: %w", err)
	}
	return nil
}

// Close ends the session.
func (b *Bell) Close() { closeSession(b.session) }

package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Incident is what was last said about a pipeline's health. Before anything has
// been, Number is 0 and Condition is "".
type Incident struct {
	PipelineID int64
	// Deployment is the pipeline's version.
	Deployment int64
	Number     int64
	Condition  string
}

// Incidents has an entry for each pipeline.
func (q Queries) Incidents(ctx context.Context) ([]Incident, error) {
	return all[Incident](ctx, q, `
		SELECT p.id, p.version, coalesce(i.number, 0), coalesce(i.condition, '')
		FROM pipelines p LEFT JOIN incidents i ON i.pipeline_id = p.id WHERE NOT p.is_job ORDER BY p.id`)
}

// Announce records a new condition and queues a notice of it for each recipient,
// unless someone else has moved on from last.
func (q Queries) Announce(ctx context.Context, last Incident, condition string, content json.RawMessage, recipients []string) error {
	_, err := q.db.Exec(ctx, `
		WITH moved AS (
			INSERT INTO incidents AS i (pipeline_id, number, condition) VALUES ($1, $2::bigint + 1, $3)
			ON CONFLICT (pipeline_id) DO UPDATE SET number = excluded.number, condition = $3 WHERE i.number = $2
			RETURNING pipeline_id)
		INSERT INTO notices (pipeline_id, recipient, content) SELECT pipeline_id, r, $4 FROM moved, unnest($5::text[]) r`,
		last.PipelineID, last.Number, condition, content, recipients)
	if err != nil {
		return fmt.Errorf("record an incident: %w", err)
	}
	return nil
}

// Notice is a message on its way to one recipient.
type Notice struct {
	ID, PipelineID int64
	Recipient      string
	Content        json.RawMessage
	// Attempts counts the claims, this one too.
	Attempts int
}

// ClaimNotices returns each recipient's oldest notice if it is due, and hides it
// from other callers for a time.
func (q Queries) ClaimNotices(ctx context.Context, hide time.Duration) ([]Notice, error) {
	return all[Notice](ctx, q, `
		UPDATE notices SET due_at = now() + $1, attempts = attempts + 1
		WHERE due_at <= now() AND id IN (SELECT min(id) FROM notices GROUP BY pipeline_id, recipient)
		RETURNING id, pipeline_id, recipient, content, attempts`, hide)
}

// ForgetNotice deletes a notice that was sent or given up on.
func (q Queries) ForgetNotice(ctx context.Context, id int64) error {
	_, err := q.db.Exec(ctx, `DELETE FROM notices WHERE id = $1`, id)
	return err
}

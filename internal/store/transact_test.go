package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"sluice/internal/stacktest"
)

func TestTransact_GivesUpOnACommitThatIsNotAnswered(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	s, err := Open(ctx, stacktest.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	defer func(usual time.Duration) { commitTimeout = usual }(commitTimeout)
	commitTimeout = 200 * time.Millisecond
	err = s.Transact(ctx, func(q Queries) error {
		// A cursor that is held past its transaction is filled during the commit.
		_, err := q.db.Exec(ctx, `DECLARE slow CURSOR WITH HOLD FOR SELECT pg_sleep(60)`)
		return err
	})
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		t.Errorf("ended with %v, and its caller's context with %v", err, ctx.Err())
	}
}

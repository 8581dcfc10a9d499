package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/fault"
)

// slotName names both the replication slot and the publication, within
// PostgreSQL's limits on their length and letters.
func slotName(identity string) string {
	return fmt.Sprintf("sluice_%.16x", sha256.Sum256([]byte(identity)))
}

// checkSetup refuses a table whose log could not be read, or whose own writers
// would fail once it was published.
func (s *logStream) checkSetup(ctx context.Context, t table) error {
	var level string
	if err := s.conn.QueryRow(ctx, "SHOW wal_level").Scan(&level); err != nil {
		return err
	}
	switch {
	case level != "logical":
		return fault.Userf("method => 'log' needs wal_level = logical on the server, which has %s; change it and restart the server, or use a cursor", level)
	case !t.stored():
		return fault.Userf("only a table has a log; read a view without STREAM, in a materialized view")
	case !t.Publishable && len(t.Parts) > 1:
		return fault.Userf("method => 'log' needs a table without INHERITS children, whose partitions all share its primary key or its REPLICA IDENTITY FULL")
	case !t.Publishable:
		return fault.Userf("method => 'log' needs a way to identify rows: add a primary key, or run ALTER TABLE %s REPLICA IDENTITY FULL", t.Quoted)
	}
	return nil
}

// createSlot replaces what an attempt that committed nothing may have left. The
// slot's snapshot lasts while the replication connection stays idle.
func (s *logStream) createSlot(ctx context.Context, replication *pgconn.PgConn, t table) (pglogrepl.CreateReplicationSlotResult, error) {
	var none pglogrepl.CreateReplicationSlotResult
	if err := s.drop(ctx); err != nil {
		return none, err
	}
	if _, err := s.conn.Exec(ctx, "CREATE PUBLICATION "+s.slot+" FOR TABLE "+t.Quoted+" WITH (publish_via_partition_root)"); err != nil {
		return none, fmt.Errorf("create a publication, which takes owning the table and CREATE on the database: %w", err)
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, replication, s.slot, "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT"})
	if err != nil {
		return none, fmt.Errorf("create a replication slot: %w", err)
	}
	return slot, nil
}

// Discard drops the slot, which would hold the server's log for ever, and the
// publication.
func (s *logStream) Discard(ctx context.Context) error {
	s.stopFeed()
	return s.wrap(s.drop(ctx))
}

// abandon drops the slot of a snapshot that failed. Until someone mends the cause, it
// would only fill the server's disk.
func (s *logStream) abandon(ctx context.Context, cause error) error {
	return errors.Join(cause, s.drop(ctx))
}

func (s *logStream) drop(ctx context.Context) error {
	return whenSlotIsFree(ctx, func() error {
		_, err := s.conn.Exec(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", s.slot)
		if err == nil {
			_, err = s.conn.Exec(ctx, "DROP PUBLICATION IF EXISTS "+s.slot)
		}
		return err
	})
}

// whenSlotIsFree tries for a few seconds, since the server takes a moment to notice
// that the slot's last reader has gone.
func whenSlotIsFree(ctx context.Context, try func() error) error {
	const objectInUse = "55006"
	for deadline := time.Now().Add(5 * time.Second); ; {
		err := try()
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != objectInUse || time.Now().After(deadline) {
			return err
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// checkSlot makes sure that the slot still holds every change to the table after
// the position, and returns the end of the server's log.
func (s *logStream) checkSlot(ctx context.Context) (end pglogrepl.LSN, err error) {
	var confirmed pglogrepl.LSN
	var invalid, published bool
	err = s.conn.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text, coalesce(confirmed_flush_lsn, '0/0')::text, wal_status IS NOT DISTINCT FROM 'lost',
			EXISTS (SELECT FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid WHERE pubname = slot_name AND prrelid = to_regclass($2))
		FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`, s.slot, s.name).Scan(&end, &confirmed, &invalid, &published)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return 0, lostf("the replication slot %s is gone, and with it the changes after %s", s.slot, s.position.LSN)
	case err != nil:
		return 0, err
	case invalid:
		return 0, lostf("the server has removed the log after %s, which the slot %s needed; see max_slot_wal_keep_size", s.position.LSN, s.slot)
	case confirmed > s.position.LSN:
		return 0, lostf("the replication slot %s was moved past the changes from %s to %s", s.slot, s.position.LSN, confirmed)
	case !published:
		return 0, lostf("the table was dropped, renamed or taken out of the publication %s", s.slot)
	}
	return end, nil
}

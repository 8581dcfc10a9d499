package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/fault"
)

// LeaseTimeout is how long a lease outlives its last renewal, if its holder
// hangs. A holder that dies loses it at once.
const LeaseTimeout = 8 * time.Second

const (
	leaseLockSpace    = 0x736c7563 // "sluc"
	lockNotAvailable  = "55P03"
	handOverAllowance = time.Second
	noEpoch           = -1
)

// BusyError says that another workflow is running the pipeline.
type BusyError struct{ Pipeline, Holder string }

func (e *BusyError) Error() string {
	return fmt.Sprintf("pipeline %s is already running in workflow %s: wait for it, or stop it with `sluice stop %[1]s`", e.Pipeline, e.Holder)
}

// Lease is the right to commit to one pipeline's tables.
//
// It is an advisory lock on a session of its own, which Postgres ends when the
// holder falls silent, so keeping it writes nothing. Safety does not rest on the
// lock: every commit checks the epoch.
type Lease struct {
	PipelineID int64
	epoch      int64
	session    *pgx.Conn
}

// AcquireLease takes a pipeline's lease for a workflow. It waits out an earlier
// attempt of the same workflow, but never takes a live lease from another.
func (s *Store) AcquireLease(ctx context.Context, pipeline Pipeline, workflowID string) (*Lease, error) {
	lease, err := s.openLease(ctx, pipeline.ID)
	if err != nil {
		return nil, fmt.Errorf("lease pipeline %s: %w", pipeline.Name, err)
	}
	if err := lease.take(ctx, pipeline.Name, workflowID); err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

// openLease makes a lease that holds nothing yet.
func (s *Store) openLease(ctx context.Context, pipelineID int64) (*Lease, error) {
	config := s.pool.Config().ConnConfig
	config.RuntimeParams["idle_session_timeout"] = milliseconds(LeaseTimeout)
	config.RuntimeParams["lock_timeout"] = milliseconds(handOverAllowance)
	config.RuntimeParams["plan_cache_mode"] = "force_generic_plan" // planning Renew costs ten times as much as running it
	session, err := pgx.ConnectConfig(ctx, config)
	return &Lease{PipelineID: pipelineID, epoch: noEpoch, session: session}, err
}

func isLockTimeout(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == lockNotAvailable
}

func (l *Lease) take(ctx context.Context, name, workflowID string) error {
	for {
		err := l.session.QueryRow(ctx, `
			WITH held AS MATERIALIZED (SELECT pg_advisory_lock($1, $2::bigint::int))
			UPDATE pipelines SET epoch = epoch + 1, holder = $3 FROM held WHERE id = $2 RETURNING epoch`,
			leaseLockSpace, l.PipelineID, workflowID).Scan(&l.epoch)
		if !isLockTimeout(err) {
			return err
		}
		var holder string
		if err := l.session.QueryRow(ctx, `SELECT holder FROM pipelines WHERE id = $1`, l.PipelineID).Scan(&holder); err != nil {
			return err
		}
		if holder != workflowID {
			return fault.As(fault.User, &BusyError{name, holder})
		}
	}
}

// Watched is what a running pipeline must notice.
type Watched struct {
	// Deployment is the pipeline's version.
	Deployment int64
	// Inputs changes whenever one of the watched datasets does.
	Inputs string
}

// Renew keeps the lease alive, and looks at the pipeline's definition and at
// other pipelines' datasets, given by name or id, on the way. Only one goroutine
// may call it.
func (l *Lease) Renew(ctx context.Context, names []string, ids []int64) (Watched, error) {
	var watched Watched
	err := l.session.QueryRow(ctx, `
		SELECT p.version, (
			SELECT coalesce(string_agg(concat_ws(':', t.id, t.version, t.loaded, t.partial, md5(d.view::text)), ' ' ORDER BY o.id), '')
			FROM objects o JOIN datasets d USING (id) LEFT JOIN tables t ON t.id = d.table_id
			WHERE o.class = 'dataset' AND o.name = ANY($2) OR o.id = ANY($3))
		FROM pipelines p WHERE id = $1`, l.PipelineID, names, ids).Scan(&watched.Deployment, &watched.Inputs)
	if errors.Is(err, pgx.ErrNoRows) {
		return Watched{}, fault.Userf("the pipeline was dropped")
	}
	if err != nil {
		return Watched{}, fmt.Errorf("renew the lease: %w", err)
	}
	return watched, nil
}

// Release gives the lease up.
func (l *Lease) Release() { closeSession(l.session) }

func closeSession(session *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = session.Close(ctx) // its end frees what it holds, however that comes
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

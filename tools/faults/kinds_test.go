//go:build conformance && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "go.temporal.io/sdk/client"

	"sluice/internal/store"
	"sluice/workflows"
)

// kind is one way to break things.
type kind struct {
	name string
	// Faults on one part take turns. All others overlap.
	part string
	// weight is its share of a long run. Those that halt the stream for seconds are
	// rarer, or it would hardly be at work when the others strike.
	weight int
	inject injection
}

// injection returns once its fault has struck and is over. To find no target is an error.
type injection func(*load, context.Context, *rand.Rand) error

var kinds = []kind{
	{"worker killed", "worker", 1, (*load).killWorker},
	{"worker frozen past its lease", "worker", 1, (*load).freezeWorker},
	{"worker told to stop", "worker", 2, (*load).stopWorker},
	{"service killed", "serve", 2, (*load).killService},
	{"second workflow", "workflow", 4, (*load).startRival},
	{"parallelism changed", "deploy", 2, (*load).changeParallelism},
	{"Postgres crashed", "postgres", 2, (*load).crashPostgres},
	{"Temporal crashed", "temporal", 1, (*load).crashTemporal},
	{"Temporal wiped", "temporal", 1, (*load).wipeTemporal},
	{"Kafka crashed", "kafka", 1, func(l *load, _ context.Context, _ *rand.Rand) error { return l.kafka.Crash() }},
	{"S3 crashed", "s3", 1, (*load).crashS3},
	{"mail server restarted", "mail", 3, (*load).restartMail},
	{"mail's reply lost", "letter", 3, (*load).loseMailReply},
	{"commit's reply lost", "commit", 4, loseReply(someCommit)},
	{"commit's reply withheld", "silent commit", 1, withholdReply(someCommit)},
	{"PUT's reply lost", "put", 6, loseReply(somePut)},
	{"PUT's reply withheld", "silent put", 1, withholdReply(somePut)},
	{"workers' disks full", "disk", 2, (*load).fillDisks},
	{"warehouse full", "warehouse", 2, (*load).fillWarehouse},
	{"crash in publication", "publication", 1, crashAt("PUT", "/_delta_log/", `"WRITE"`)},
	{"crash in compaction", "compaction", 1, crashAt("PUT", "/_delta_log/", `"OPTIMIZE"`)},
	{"crash in vacuum", "vacuum", 1, (*load).crashInVacuum},
	{"crash in refresh swap", "swap", 1, (*load).crashInSwap},
}

// What the proxies know the catalog's transactions by.
const (
	stepStatement   = "UPDATE flows SET sequence"
	freezeStatement = "INSERT INTO delta_logs"
	swapStatement   = "UPDATE datasets SET table_id = $2 WHERE id = $1"
)

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// aimAt matches a worker's requests that contain all the texts.
func aimAt(verb string, texts ...string) func(request) bool {
	return func(r request) bool {
		return r.verb == verb && strings.HasPrefix(r.from.name, "worker") &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.text, text) })
	}
}

// streamer waits until a worker has FinGuard's lease.
func (r *rig) streamer(ctx context.Context) (holder *process, err error) {
	err = eventually(ctx, "a worker has the stream", func(ctx context.Context) error {
		var name string
		err := r.db.QueryRow(ctx, `
			SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid) JOIN objects o ON o.id = objid::bigint
			WHERE locktype = 'advisory' AND granted AND classid = x'736c7563'::int AND o.name = 'finguard' AND o.class = 'pipeline'`).Scan(&name)
		if i := slices.IndexFunc(r.workers, func(p *process) bool { return p.name == name }); i >= 0 {
			holder = r.workers[i]
		} else if err == nil {
			err = fmt.Errorf("%q has the lease", name)
		}
		return err
	})
	return holder, err
}

func (l *load) killWorker(ctx context.Context, random *rand.Rand) error {
	_, err := l.streamer(ctx)
	if err == nil {
		l.workers[random.IntN(len(l.workers))].kill()
	}
	return err
}

func (l *load) stopWorker(ctx context.Context, _ *rand.Rand) error {
	holder, err := l.streamer(ctx)
	if err == nil {
		holder.end(syscall.SIGTERM)
	}
	return err
}

// freezeWorker stops the stream's worker at once, or with a step's locks held, or
// with a Delta commit half made. It wakes to find that another has taken over.
func (l *load) freezeWorker(ctx context.Context, random *rand.Rand) error {
	holder, err := l.streamer(ctx)
	if err != nil {
		return err
	}
	var thaw func()
	freeze := func(p *process) { thaw = p.freeze() }
	if aim := []func(request) bool{nil, aimAt("SQL", stepStatement), aimAt("COMMIT", freezeStatement)}[random.IntN(3)]; aim == nil {
		freeze(holder)
	} else if err := l.traps.lay(ctx, &trap{matches: aim, interference: interference{before: freeze}}); err != nil {
		return err
	}
	defer thaw()
	pause(ctx, store.LeaseTimeout+between(random, time.Second, 4*time.Second))
	return nil
}

func (l *load) killService(ctx context.Context, _ *rand.Rand) error {
	l.serve.kill()
	return l.serve.await(ctx)
}

// startRival starts a second stream, as tctl would, and sees it refused.
func (l *load) startRival(ctx context.Context, _ *rand.Rand) error {
	var rival sdk.WorkflowRun
	return eventually(ctx, "a second workflow is refused", func(ctx context.Context) (err error) {
		if rival == nil {
			options := sdk.StartWorkflowOptions{TaskQueue: workflows.TaskQueue}
			if rival, err = l.sdk.ExecuteWorkflow(ctx, options, "StreamPipeline", workflows.PipelineInput("finguard")); err != nil {
				return err
			}
		}
		err = fmt.Errorf("it ended with %w", rival.Get(ctx, nil))
		if strings.Contains(err.Error(), "is already running") {
			return nil
		} else if strings.Contains(err.Error(), "not found") { // Temporal was wiped meanwhile
			rival = nil
		}
		return err
	})
}

// changeParallelism deploys FinGuard anew as it runs, with another of 1, 2 and 3.
func (l *load) changeParallelism(ctx context.Context, random *rand.Rand) error {
	if err := l.configure((l.parallelism+random.IntN(2))%3 + 1); err != nil {
		return err
	}
	return eventually(ctx, "finguard is deployed", func(ctx context.Context) error { return l.sluice(ctx, l.finGuard("deploy")...) })
}

func (l *load) crashPostgres(ctx context.Context, random *rand.Rand) error {
	text, err := os.ReadFile(l.path("postgres", "data", "postmaster.pid"))
	first, _, _ := strings.Cut(string(text), "\n")
	pid, malformed := strconv.Atoi(first)
	if err := errors.Join(err, malformed); err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil { // ends it without a checkpoint
		return err
	}
	<-l.postgres.Exited()
	pause(ctx, between(random, 0, 2*time.Second))
	return l.startPostgres()
}

func (l *load) crashTemporal(ctx context.Context, _ *rand.Rand) error {
	l.temporal.kill()
	return l.temporal.await(ctx)
}

func (l *load) wipeTemporal(ctx context.Context, _ *rand.Rand) error {
	err := l.temporal.crash(func() error {
		return errors.Join(os.RemoveAll(l.path("temporal")), os.Mkdir(l.path("temporal"), 0o700))
	})
	return errors.Join(err, l.temporal.await(ctx))
}

func (l *load) crashS3(ctx context.Context, _ *rand.Rand) error {
	l.s3.kill()
	return l.s3.await(ctx)
}

func (l *load) restartMail(ctx context.Context, random *rand.Rand) error {
	l.mail.stop()
	pause(ctx, between(random, time.Second, 4*time.Second))
	return l.mail.start()
}

func (l *load) loseMailReply(ctx context.Context, _ *rand.Rand) error {
	lost := make(chan struct{})
	l.mail.loseAnswer.Store(&lost)
	select {
	case <-lost:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func someCommit(random *rand.Rand) func(request) bool {
	return aimAt("COMMIT", []string{stepStatement, stepStatement, freezeStatement}[random.IntN(3)])
}

func somePut(random *rand.Rand) func(request) bool {
	return aimAt("PUT", []string{"/_delta_log/", "/part-"}[random.IntN(2)])
}

// loseReply breaks the connection in place of an answer.
func loseReply(aim func(*rand.Rand) func(request) bool) injection {
	return func(l *load, ctx context.Context, random *rand.Rand) error {
		return l.traps.lay(ctx, &trap{matches: aim(random), interference: interference{after: func(*process) {}}})
	}
}

// withholdReply keeps the connection open, and waits for the worker to give up.
func withholdReply(aim func(*rand.Rand) func(request) bool) injection {
	return func(l *load, ctx context.Context, random *rand.Rand) error {
		gaveUp := make(chan struct{})
		if err := l.traps.lay(ctx, &trap{matches: aim(random), interference: interference{silent: true, after: func(*process) { close(gaveUp) }}}); err != nil {
			return err
		}
		select {
		case <-gaveUp:
			return nil
		case <-ctx.Done():
			return errors.New("the worker still waits for its answer")
		}
	}
}

// fillDisks keeps every worker's disk full until that has made something fail, and a little longer.
func (l *load) fillDisks(ctx context.Context, random *rand.Rand) error {
	began := time.Now()
	filling, stop := context.WithCancel(ctx)
	var fillers sync.WaitGroup
	defer fillers.Wait()
	defer stop()
	for _, worker := range l.workers {
		fillers.Go(func() { l.keepFull(filling, worker) })
	}
	defer pause(ctx, between(random, 0, time.Second))
	return eventually(ctx, "a full disk is reported", func(ctx context.Context) error {
		return l.db.QueryRow(ctx, `SELECT FROM events WHERE at > $1 AND message ILIKE '%no space left%'
			UNION ALL SELECT FROM runs WHERE finished_at IS NULL AND error ILIKE '%no space left%'`, began).Scan()
	})
}

func (l *load) keepFull(ctx context.Context, worker *process) {
	ballast := func() string {
		return fmt.Sprintf("/proc/%d/root%s", worker.current.Load().Pid, l.path(worker.name, "ballast"))
	}
	defer func() { os.Remove(ballast()) }()
	for ; ctx.Err() == nil; pause(ctx, 50*time.Millisecond) {
		file, err := os.OpenFile(ballast(), os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			continue // it is between two lives
		}
		var disk syscall.Statfs_t
		if info, err := file.Stat(); err == nil && syscall.Fstatfs(int(file.Fd()), &disk) == nil && int64(disk.Blocks)*disk.Bsize == diskBytes {
			_ = syscall.Fallocate(int(file.Fd()), 0, info.Size(), int64(disk.Bavail)*disk.Bsize) // or else the next turn does
		}
		file.Close()
	}
}

func (l *load) fillWarehouse(ctx context.Context, random *rand.Rand) error {
	full := &trap{matches: aimAt("PUT", "/warehouse/"), interference: interference{full: true}, lasting: true}
	defer l.traps.lift(full)
	err := l.traps.lay(ctx, full)
	pause(ctx, between(random, time.Second, 3*time.Second))
	return err
}

// crashAt kills the worker that sends a request, just before or just after it takes effect.
func crashAt(verb string, texts ...string) injection {
	return func(l *load, ctx context.Context, random *rand.Rand) error {
		how := []interference{{before: (*process).kill, drop: true}, {after: (*process).kill}}[random.IntN(2)]
		return l.traps.lay(ctx, &trap{matches: aimAt(verb, texts...), interference: how})
	}
}

// crashInVacuum backdates removed files in the catalog, as no test can wait out their retention.
func (l *load) crashInVacuum(ctx context.Context, random *rand.Rand) error {
	var aging sync.WaitGroup
	defer aging.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	aging.Go(func() {
		for ; ctx.Err() == nil; pause(ctx, 2*time.Second) {
			// While Postgres is down this fails, and the next turn does it.
			_, _ = l.db.Exec(ctx, `
				UPDATE files SET removed_at = removed_at - interval '8 days', withdrawn_at = withdrawn_at - interval '8 days'
				WHERE id IN (SELECT id FROM files WHERE removed_at > now() - interval '1 day'
					AND greatest(removed_at, withdrawn_at) < now() - interval '10 seconds' FOR UPDATE SKIP LOCKED)`)
			_, _ = l.db.Exec(ctx, `UPDATE datasets SET vacuumed_at = now() - interval '11 minutes'
				WHERE id IN (SELECT id FROM datasets FOR NO KEY UPDATE SKIP LOCKED)`)
		}
	})
	return crashAt("DELETE", "/part-")(l, ctx, random)
}

func (l *load) crashInSwap(ctx context.Context, random *rand.Rand) error {
	l.refreshWanted.Store(true)
	defer l.refreshWanted.Store(false)
	return crashAt("COMMIT", swapStatement)(l, ctx, random)
}

// timeTakeover kills the stream's worker while nothing else is wrong, keeps it
// down, and returns how long it was until another had committed rows.
func (l *load) timeTakeover(ctx context.Context) (took time.Duration, err error) {
	holder, err := l.streamer(ctx)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = holder.crash(func() error {
		return eventually(ctx, "another worker carries on", func(ctx context.Context) error {
			var committed time.Time
			err := l.db.QueryRow(ctx, `
				SELECT committed_at FROM table_versions v JOIN datasets d USING (table_id) JOIN objects o USING (id)
				WHERE o.name = 'finguard.silver.transactions' AND committed_at > (
					SELECT min(at) FROM events WHERE pipeline_id = d.pipeline_id AND type = 'create_update' AND at > $1)
				ORDER BY version LIMIT 1`, began).Scan(&committed)
			took = committed.Sub(began)
			return err
		})
	})
	return took, err
}

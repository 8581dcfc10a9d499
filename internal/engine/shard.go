package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"sluice/internal/store"
)

// ParallelismError ends an attempt that was started with another number of shards than
// the pipeline's definition asks for.
type ParallelismError struct{ Shards int }

func (e *ParallelismError) Error() string {
	return fmt.Sprintf("the pipeline now has parallelism %d", e.Shards)
}

// unrungLook is how often a shard looks for tasks although no bell has rung.
const unrungLook = 5 * time.Second

// Serve is one shard of a pipeline until ctx ends: it runs stateless flows on the parts
// that the pipeline's owner gives it, and hands back the files. It holds nothing that
// lasts and commits nothing. It calls alive as Run does.
func (e *Engine) Serve(ctx context.Context, pipelineID int64, number int, alive func()) (err error) {
	var lease *store.Lease
	for lease == nil {
		alive()
		if lease, err = e.Store.AcquireShard(ctx, pipelineID, number); err != nil {
			return err
		}
	}
	defer lease.Release()
	host, _ := os.Hostname() // it is only for people to read
	s := &shard{Engine: e, number: number, worker: fmt.Sprintf("%s:%d", host, os.Getpid()), watcher: &watcher{lease: lease, alive: alive}}
	ctx, stop := s.watcher.start(ctx)
	defer stop()
	defer s.close()
	if err = s.serve(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// serveBeside makes the owner's process shard 0, until the function it returns is called.
func (e *Engine) serveBeside(ctx context.Context, pipelineID int64) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if err := e.Serve(ctx, pipelineID, 0, func() {}); ctx.Err() == nil {
				slog.Warn("shard 0 stopped, and starts again", "pipeline", pipelineID, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(firstRetry):
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// shard keeps the plan and the open sources of its last tasks for the next ones.
type shard struct {
	*Engine
	number  int
	worker  string
	watcher *watcher
	update  *update
	// chains are by the order of their first flow.
	chains map[int]*chain
}

func (s *shard) serve(ctx context.Context) error {
	pipelineID := s.watcher.lease.PipelineID
	bell, err := s.Store.Listen(ctx, store.ShardChannel(pipelineID, s.number))
	if err != nil {
		return err
	}
	defer bell.Close()
	for {
		parts, err := s.Store.Tasks(ctx, pipelineID, s.number)
		if err != nil {
			return fmt.Errorf("look for the tasks of shard %d: %w", s.number, err)
		}
		for _, part := range parts {
			if err := s.answer(ctx, part); err != nil {
				return err
			}
		}
		if err := bell.Wait(ctx, unrungLook); err != nil {
			return err
		}
	}
}

// answer reports a failure to the owner, who then reads that input itself and so meets
// it, if it lies in the input, as a pipeline with no shards would.
func (s *shard) answer(ctx context.Context, part store.Part) error {
	var t task
	if err := json.Unmarshal(part.Body, &t); err != nil {
		return fmt.Errorf("read a task of shard %d: %w", s.number, err)
	}
	a, err := s.do(ctx, t)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		s.closeChain(t.Flows[0])
		a = answer{Problem: err.Error()}
	}
	a.Worker = s.worker
	if part.Body, err = json.Marshal(a); err != nil {
		return err
	}
	return s.Store.AnswerPart(ctx, part, t.Crew)
}

func (s *shard) do(ctx context.Context, t task) (_ answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxStep)
	defer cancel()
	if err := s.follow(ctx, t); err != nil {
		return answer{}, err
	}
	first := t.Flows[0]
	if c := s.chains[first]; c == nil || c.crew != t.Crew {
		s.closeChain(first)
		if s.chains[first], err = s.update.openChain(ctx, t); err != nil {
			return answer{}, err
		}
	}
	return s.chains[first].run(ctx, t)
}

// follow plans the pipeline as the task's run has it.
func (s *shard) follow(ctx context.Context, t task) error {
	if u := s.update; u != nil && u.request.ID == t.Run && u.pipeline.Version == t.Deployment {
		return nil
	}
	s.close()
	run, err := s.Store.Run(ctx, s.watcher.lease.PipelineID, t.Run)
	if err != nil {
		return err
	}
	u, err := s.openUpdate(ctx, run, s.watcher, fmt.Sprintf("-shard-%d", s.number))
	if err != nil {
		return err
	}
	if u.pipeline.Version != t.Deployment {
		u.close()
		return store.ErrRedeployed
	}
	s.update, s.chains = u, map[int]*chain{}
	return nil
}

func (s *shard) closeChain(first int) {
	if c := s.chains[first]; c != nil {
		c.close()
	}
	delete(s.chains, first)
}

func (s *shard) close() {
	for first := range s.chains {
		s.closeChain(first)
	}
	if s.update != nil {
		s.update.close()
		s.update = nil
	}
}

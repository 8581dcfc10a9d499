// Package incident tells those whom on_failure names that a pipeline has failed or
// fallen behind, and that it has recovered.
//
// Every worker and service runs a Monitor, which looks only at the catalog, so any
// one that is alive is enough. The catalog holds what was last announced: of those
// who see a change, one moves that on and queues the notices with it. They cannot
// go through a sink's outbox, which needs the pipeline's lease. A process that dies
// while it sends one causes a repeat, with the same identity.
package incident

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"sluice/internal/project"
	"sluice/internal/store"
)

const (
	lookInterval = 2 * time.Second
	// retryInterval must be longer than sendTimeout. maxAttempts then take a day.
	retryInterval = 30 * time.Second
	maxAttempts   = int(24 * time.Hour / retryInterval)
)

// Monitor watches all pipelines.
type Monitor struct {
	Store  *store.Store
	Sender Sender

	watches map[int64]*watch
	sending sync.WaitGroup
}

// watch is what a monitor remembers of one pipeline between looks.
type watch struct {
	pipeline store.Pipeline
	notify   *project.OnFailure
	// since is when this monitor last saw it not streaming, or first saw it.
	since time.Time
	// seen is its condition at the last look.
	seen Condition
}

// Run watches until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	defer m.sending.Wait()
	for reported := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookInterval):
		}
		if err := errors.Join(m.look(ctx, time.Now()), m.deliver(ctx)); err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.Warn("watching for incidents failed and will be tried again", "error", err)
		}
	}
}

func (m *Monitor) look(ctx context.Context, now time.Time) error {
	// These are read before the runs, so an old sighting never undoes a newer one.
	incidents, err := m.Store.Incidents(ctx)
	if err != nil {
		return err
	}
	var errs []error
	watches := map[int64]*watch{}
	for _, last := range incidents {
		w := m.watches[last.PipelineID]
		if w == nil {
			w = &watch{since: now}
		}
		watches[last.PipelineID] = w
		errs = append(errs, m.lookAt(ctx, w, last, now))
	}
	m.watches = watches
	return errors.Join(errs...)
}

func (m *Monitor) lookAt(ctx context.Context, w *watch, last store.Incident, now time.Time) (err error) {
	if w.pipeline.Version != last.Deployment {
		if w.pipeline, w.notify, err = m.definition(ctx, last.PipelineID); err != nil {
			return err
		}
	}
	if w.notify == nil {
		return nil
	}
	s, err := m.sight(ctx, last.PipelineID, now)
	if err != nil {
		return err
	}
	if !s.streaming() {
		w.since = now
	}
	condition, words := s.judge(w.notify.MaxLag, now.Sub(w.since))
	// A restarted flow looks well until it meets its fault again, so good news waits a look.
	confirmed := condition != Recovered || w.seen == Recovered
	if w.seen = condition; !confirmed || !condition.follows(Condition(last.Condition)) {
		return nil
	}
	name := w.pipeline.Name
	content, err := json.Marshal(Notice{
		ID: rand.Text(), Pipeline: name, Run: s.run.ID, Condition: condition, At: now,
		Subject: fmt.Sprintf("Sluice pipeline %s: %s", name, condition),
		Text:    fmt.Sprintf("The pipeline %s %s. See `sluice status %[1]s`.", name, words),
	})
	if err != nil {
		return err
	}
	return m.Store.Announce(ctx, last, string(condition), content, recipients(w.notify))
}

func (m *Monitor) definition(ctx context.Context, pipelineID int64) (store.Pipeline, *project.OnFailure, error) {
	pipeline, err := m.Store.PipelineByID(ctx, pipelineID)
	if err != nil {
		return store.Pipeline{}, nil, err
	}
	bundle, err := project.Decode(pipeline.Name, pipeline.Bundle)
	if err != nil {
		return store.Pipeline{}, nil, err
	}
	config, _ := bundle.Pipeline() // a mistake elsewhere in it fails the run, which is to be told
	return pipeline, config.OnFailure, nil
}

// sight has the zero run for a pipeline that never ran.
func (m *Monitor) sight(ctx context.Context, pipelineID int64, now time.Time) (sighting, error) {
	s := sighting{at: now}
	runs, err := m.Store.Runs(ctx, pipelineID, 1)
	if len(runs) > 0 {
		s.run = runs[0]
		s.flows, err = m.Store.Progress(ctx, s.run.ID)
	}
	return s, err
}

// deliver starts to send the notices that are due. A slow server delays no look.
func (m *Monitor) deliver(ctx context.Context) error {
	due, err := m.Store.ClaimNotices(ctx, retryInterval)
	for _, queued := range due {
		m.sending.Go(func() {
			if err := m.attempt(ctx, queued); err != nil && ctx.Err() == nil {
				slog.Warn("a notice could not be recorded", "error", err)
			}
		})
	}
	return err
}

// attempt retries whatever the cause, as a secret or a grant may yet be put right.
func (m *Monitor) attempt(ctx context.Context, queued store.Notice) error {
	var notice Notice
	if err := json.Unmarshal(queued.Content, &notice); err != nil {
		return err
	}
	pipeline, notify, err := m.definition(ctx, queued.PipelineID)
	if err != nil {
		return err
	}
	if !slices.Contains(recipients(notify), queued.Recipient) {
		return m.Store.ForgetNotice(ctx, queued.ID)
	}
	event := store.Event{RunID: notice.Run, Level: store.Info, Type: "notice", Message: fmt.Sprintf("sent %q to %s", notice.Subject, queued.Recipient)}
	failure := m.Sender.send(ctx, pipeline, notify, queued.Recipient, notice)
	// A notice that went out as the process was told to stop must not go again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookInterval)
	defer cancel()
	if failure != nil {
		event.Level, event.Message = store.Error, fmt.Sprintf("gave up sending %q to %s: %v", notice.Subject, queued.Recipient, failure)
	}
	switch {
	case failure == nil || queued.Attempts >= maxAttempts:
		return errors.Join(m.Store.ForgetNotice(ctx, queued.ID), m.Store.Log(ctx, pipeline.ID, event))
	case queued.Attempts == 1:
		event.Level, event.Message = store.Warn, fmt.Sprintf("could not send %q to %s, and will try for a day: %v", notice.Subject, queued.Recipient, failure)
		return m.Store.Log(ctx, pipeline.ID, event)
	default:
		return nil
	}
}

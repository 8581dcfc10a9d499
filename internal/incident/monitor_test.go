package incident

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"sluice/internal/access"
	"sluice/internal/option"
	"sluice/internal/project"
	"sluice/internal/secret"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// scene is one stream, two monitors and a webhook, on a clock of its own.
type scene struct {
	*testing.T
	catalog  *store.Store
	url      string
	monitors []*Monitor
	run      store.Run
	now      time.Time

	mu     sync.Mutex
	status int
	heard  []string
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body map[string]string
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body["pipeline"] != "feed" || strings.Contains(body["text"], "a row's value") {
		s.Errorf("the webhook got %v, %v", body, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.WriteHeader(s.status); s.status == http.StatusOK {
		s.heard = append(s.heard, body["event"])
	}
}

func newScene(t *testing.T) *scene {
	s, ctx := &scene{T: t, url: stacktest.Postgres(t), now: time.Now(), status: http.StatusOK}, t.Context()
	var err error
	s.catalog, err = store.Open(ctx, s.url)
	s.must(err)
	t.Cleanup(s.catalog.Close)
	hook := httptest.NewServer(s)
	t.Cleanup(hook.Close)
	sender := Sender{Secrets: secret.NewVault(s.catalog.Queries, filepath.Join(t.TempDir(), "key"))}
	sender.Access, err = access.New(ctx, s.catalog)
	s.must(err)
	s.must(sender.Secrets.Put(ctx, store.AdminID, option.SecretRef{Scope: "ops", Key: "hook"}, hook.URL))
	bundle, err := json.Marshal(project.Bundle{Files: []project.File{{
		Path: project.PipelineFile, Text: "name: feed\ncatalog: c\non_failure:\n  webhook: secret('ops', 'hook')\n  max_lag: 1m\n",
	}}})
	s.must(err)
	pipeline, err := s.catalog.Deploy(ctx, store.Deployment{Name: "feed", OwnerID: store.AdminID, Bundle: bundle})
	s.must(err)
	s.monitors = []*Monitor{{Store: s.catalog, Sender: sender}, {Store: s.catalog, Sender: sender}}
	s.run = store.Run{PipelineID: pipeline.ID, WorkflowID: "w", ExecutionID: "e", Continuous: true}
	s.claim()
	s.flow(store.FlowIdle)
	s.after(0, "")
	return s
}

func (s *scene) claim() {
	var err error
	s.run, err = s.catalog.ClaimRun(s.Context(), s.run)
	s.must(err)
}

func (s *scene) become(state store.RunState) {
	s.must(s.catalog.SetRunState(s.Context(), s.run, state, "a row's value"))
}

// flow reports that the stream's one flow is current, and in a state.
func (s *scene) flow(state store.FlowState) {
	s.must(s.catalog.SetTaskProgress(s.Context(), s.run.ID, store.FlowProgress{Flow: "f", State: state, Message: "a row's value", AsOf: s.now}))
}

// look has every monitor look at the same time.
func (s *scene) look() {
	var looking sync.WaitGroup
	for _, m := range s.monitors {
		looking.Go(func() {
			if err := errors.Join(m.look(s.Context(), s.now), m.deliver(s.Context())); err != nil {
				s.Error(err)
			}
			m.sending.Wait()
		})
	}
	looking.Wait()
}

// after lets time pass, and checks what the webhook then gets.
func (s *scene) after(elapsed time.Duration, want string) {
	s.Helper()
	s.now = s.now.Add(elapsed)
	for range 3 {
		s.look()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.heard, " "); got != want {
		s.Errorf("the webhook got %q, want %q", got, want)
	}
	s.heard = nil
}

func TestMonitor_TellsOfEachIncidentOnce(t *testing.T) {
	s := newScene(t)
	s.after(59*time.Second, "")
	s.after(2*time.Second, "behind")
	s.after(time.Hour, "")
	s.flow(store.FlowRunning)
	s.after(50*time.Second, "") // within max_lag, but barely
	s.flow(store.FlowFailed)
	s.after(0, "failed")

	s.claim() // another worker takes over, and meets the same fault
	s.flow(store.FlowRunning)
	s.look()
	s.flow(store.FlowFailed)
	s.after(time.Hour, "")

	s.become(store.RunStopped)
	s.after(time.Hour, "")
	s.claim()
	s.flow(store.FlowIdle)
	s.after(0, "recovered")
	s.become(store.RunFailed)
	s.after(0, "failed")
}

func TestMonitor_TakesNoOrdinaryEventForAnIncident(t *testing.T) {
	s := newScene(t)
	s.claim()
	s.flow(store.FlowQueued)
	s.after(10*time.Second, "")

	s.become(store.RunPaused)
	s.after(time.Hour, "")
	s.claim()
	s.after(30*time.Second, "") // it has max_lag in which to catch up
	s.flow(store.FlowIdle)
	s.become(store.RunStopped)
	s.after(time.Hour, "")
	s.after(time.Hour, "")
}

func TestMonitor_KeepsNoticesInOrderThroughAnOutage(t *testing.T) {
	s := newScene(t)
	s.status = http.StatusServiceUnavailable
	s.after(2*time.Minute, "")
	s.flow(store.FlowIdle)
	s.after(0, "")
	events, err := s.catalog.Events(s.Context(), s.run.PipelineID, 0, 10)
	if len(events) != 1 || !strings.Contains(events[0].Message, "503") {
		t.Errorf("the event log has %v, %v", events, err)
	}

	s.status = http.StatusOK
	conn, err := pgx.Connect(s.Context(), s.url)
	s.must(err)
	defer conn.Close(s.Context())
	_, err = conn.Exec(s.Context(), `UPDATE notices SET due_at = now()`)
	s.must(err)
	s.after(0, "behind recovered")
}

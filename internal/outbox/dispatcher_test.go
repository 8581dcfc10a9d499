package outbox_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sluice/internal/option"
	"sluice/internal/outbox/outboxtest"
	"sluice/internal/secret"
	"sluice/internal/sink/webhook"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type counts = store.DeliveryCounts

// endpoint records the idempotency key of each request for each row n.
type endpoint struct {
	mutex    sync.Mutex
	keys     map[int][]string
	accepted []int
}

// hang as an answer waits until the client goes away.
const hang = 0

func start(t *testing.T, options option.Values, answer func(n, attempt int) int) (*outboxtest.Rig, *endpoint) {
	t.Parallel()
	e := &endpoint{keys: map[int][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var row struct{ N int }
		if err := json.NewDecoder(r.Body).Decode(&row); err != nil {
			t.Error(err)
		}
		e.mutex.Lock()
		e.keys[row.N] = append(e.keys[row.N], r.Header.Get("Idempotency-Key"))
		attempt := len(e.keys[row.N])
		e.mutex.Unlock()
		status := answer(row.N, attempt)
		if status == hang {
			<-r.Context().Done()
			return
		}
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if status == http.StatusOK {
			e.accepted = append(e.accepted, row.N)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	options["url"] = server.URL
	return outboxtest.New(t, webhook.Kind, options), e
}

func (e *endpoint) attempts(n int) []string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(e.keys[n])
}

// wantAccepted checks that each row from 0 to count-1 was accepted once.
func (e *endpoint) wantAccepted(t *testing.T, count int) {
	t.Helper()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	got := slices.Sorted(slices.Values(e.accepted))
	if len(got) != count || len(slices.Compact(slices.Clone(got))) != count || got[count-1] != count-1 {
		t.Errorf("accepted %v, want each of %d rows once", got, count)
	}
}

func numbers(from, to int) string {
	return fmt.Sprintf("SELECT range AS n FROM range(%d, %d)", from, to)
}

// unless answers 200, but for one row.
func unless(row int, answer func(attempt int) int) func(int, int) int {
	return func(n, attempt int) int {
		if n == row {
			return answer(attempt)
		}
		return http.StatusOK
	}
}

func once(status int) func(int) int {
	return func(attempt int) int {
		if attempt == 1 {
			return status
		}
		return http.StatusOK
	}
}

func TestRun_SendsOnWakeAndKeepsNothingThatIsSent(t *testing.T) {
	rig, e := start(t, option.Values{}, unless(-1, nil))
	d := rig.Dispatcher().Asleep()
	rig.Run(d)
	for step := range 5 {
		rig.Commit(numbers(step*10, step*10+10))
		d.Wake()
		rig.Await(counts{})
	}
	e.wantAccepted(t, 50)
	if left := rig.List(""); len(left) > 0 || len(rig.Warnings()) > 0 {
		t.Errorf("left %+v, warned %q", left, rig.Warnings())
	}
}

func TestRun_AfterACrashOnlyTheRowInFlightIsRepeated(t *testing.T) {
	rig, e := start(t, option.Values{}, unless(1, once(hang)))
	rig.Commit(numbers(0, 20))
	stopZombie := rig.Run(rig.Dispatcher().Hurried().Impatient())
	rig.Await(counts{Waiting: 1}) // the row that hangs held no other back

	rig.TakeOver()
	rig.Drain(rig.Dispatcher(), counts{Uncertain: 1})
	if err := stopZombie(); !errors.Is(err, store.ErrFenced) {
		t.Errorf("the zombie ended with %v", err)
	}
	e.wantAccepted(t, 20)
	if keys := e.attempts(1); len(keys) != 2 || keys[0] != keys[1] || keys[0] == e.attempts(2)[0] {
		t.Errorf("row 1 came with the keys %q", keys)
	}
	if got := rig.List(""); len(got) != 1 || string(got[0].Row) != `{"n":1}` || !strings.Contains(got[0].Cause, "worker stopped") {
		t.Errorf("deliveries: %+v", got)
	}

	if resent, err := rig.Store.ResendDeliveries(t.Context(), rig.All("")); resent != 0 || err != nil {
		t.Errorf("resent %d uncertain rows, %v", resent, err)
	}
}

func TestRun_AZombieStartsNoDelivery(t *testing.T) {
	rig, e := start(t, option.Values{}, unless(-1, nil))
	zombie := rig.Dispatcher()
	rig.TakeOver()
	rig.Commit(numbers(0, 1))
	if err := zombie.Run(t.Context()); !errors.Is(err, store.ErrFenced) || len(e.attempts(0)) > 0 {
		t.Errorf("the zombie made %d requests and ended with %v", len(e.attempts(0)), err)
	}
}

func TestRun_StopsAndPassingFailuresRepeatNothing(t *testing.T) {
	rig, e := start(t, option.Values{}, func(n, attempt int) int {
		return []int{200, 200, 200, 500, 429}[rand.New(rand.NewPCG(uint64(n), uint64(attempt))).IntN(5)]
	})
	random, rows := rand.New(rand.NewPCG(1, 2)), 0
	for range 12 {
		from := rows
		rows += 1 + random.IntN(30)
		rig.Commit(numbers(from, rows))
		stop := rig.Run(rig.Dispatcher().Hurried())
		last := from + random.IntN(rows-from)
		rig.Until(func() bool { return len(e.attempts(last)) > 0 })
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		rig.TakeOver()
	}
	rig.Drain(rig.Dispatcher().Hurried(), counts{})
	e.wantAccepted(t, rows)
}

func TestRun_NoticesAResendByItself(t *testing.T) {
	rig, e := start(t, option.Values{}, unless(1, once(http.StatusBadRequest)))
	rig.Redactor = secret.NewRedactor("Bad Request")
	rig.Commit(numbers(0, 3))
	rig.Run(rig.Dispatcher().Hurried())
	rig.Await(counts{Parked: 1})
	for _, text := range []string{rig.List(store.DeliveryParked)[0].Cause, rig.Warnings()[0]} {
		if !strings.HasSuffix(text, "the answer is 400 [REDACTED]") {
			t.Errorf("the cause is %q", text)
		}
	}
	if resent, err := rig.Store.ResendDeliveries(t.Context(), rig.All(store.DeliveryParked)); resent != 1 || err != nil {
		t.Fatalf("resent %d, %v", resent, err)
	}
	rig.Await(counts{})
	e.wantAccepted(t, 3)
	if keys := e.attempts(1); keys[0] != keys[1] {
		t.Errorf("the resend has another key: %q", keys)
	}
}

func TestRun_ParksARowThatNeverSucceeds(t *testing.T) {
	rig, e := start(t, option.Values{}, unless(0, func(int) int { return http.StatusInternalServerError }))
	rig.Commit(numbers(0, 3))
	rig.Run(rig.Dispatcher().Hurried())
	rig.Await(counts{Parked: 1})
	if got := rig.List("")[0]; len(e.attempts(0)) != 100 || got.Attempts != 100 || len(rig.Warnings()) != 2 {
		t.Errorf("%d requests, %+v, warnings %q", len(e.attempts(0)), got, rig.Warnings())
	}
}

func TestRun_ARowThatLooksLikeAnOutageHoldsNoOtherBack(t *testing.T) {
	rig, e := start(t, option.Values{"connections": "1"}, unless(0, func(int) int { return http.StatusServiceUnavailable }))
	rig.Commit(numbers(0, 5))
	rig.Run(rig.Dispatcher().Hurried())
	rig.Until(func() bool { return len(e.attempts(0)) > 2 })
	rig.Await(counts{Waiting: 1})
}

func TestRun_ADiscardedBacklogIsNotSent(t *testing.T) {
	release := make(chan struct{})
	rig, e := start(t, option.Values{"connections": "1"}, unless(0, func(int) int { <-release; return http.StatusBadRequest }))
	rig.Commit(numbers(0, 5))
	rig.Run(rig.Dispatcher().Hurried())
	rig.Until(func() bool { return len(e.attempts(0)) > 0 })
	discarded, err := rig.Store.DiscardDeliveries(t.Context(), rig.All(store.DeliveryWaiting))
	close(release)
	if discarded != 5 || err != nil {
		t.Fatalf("discarded %d, %v", discarded, err)
	}
	rig.Commit(numbers(5, 6))
	rig.Until(func() bool { return len(e.attempts(5)) > 0 })
	if len(e.attempts(1)) > 0 {
		t.Error("a discarded row was sent")
	}
}

func TestRun_KeepsToTheRateLimit(t *testing.T) {
	rig, e := start(t, option.Values{"max_per_minute": "1"}, unless(-1, nil))
	rig.Commit(numbers(0, 5))
	stop := rig.Run(rig.Dispatcher().Hurried())
	rig.Await(counts{Waiting: 4})
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	e.wantAccepted(t, 1)
}

func TestDrain_LeavesRowsWaitingThroughAnOutage(t *testing.T) {
	var up atomic.Bool
	rig, e := start(t, option.Values{}, func(int, int) int {
		if up.Load() {
			return http.StatusOK
		}
		return http.StatusServiceUnavailable
	})
	for step := range 40 { // more entries than one look loads
		rig.Commit(numbers(step*3, step*3+3))
	}
	report := rig.Drain(rig.Dispatcher().Impatient(), counts{Waiting: 120})
	if problem := report.Problem(); !strings.Contains(problem, "120 waiting") || !strings.Contains(problem, "503") || len(rig.Warnings()) != 1 {
		t.Errorf("problem %q, warnings %q", problem, rig.Warnings())
	}
	if len(e.attempts(119)) > 0 {
		t.Error("every row was tried during the outage")
	}
	up.Store(true)
	if problem := rig.Drain(rig.Dispatcher(), counts{}).Problem(); problem != "" {
		t.Error(problem)
	}
	e.wantAccepted(t, 120)
}

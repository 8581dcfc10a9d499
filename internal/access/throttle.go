package access

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

const (
	failureBurst      = 20
	failuresPerSecond = 1
	remembered        = 10_000 // addresses, and tokens
)

// throttle slows down the guessing of tokens. A token that has worked before is
// still looked at, so one bad client behind a proxy does not lock out the others.
type throttle struct {
	mu       sync.Mutex
	failures *simplelru.LRU[string, *rate.Limiter] // by address
	proven   *simplelru.LRU[string, struct{}]      // by hash
}

func newThrottle() *throttle {
	// Only a size below one fails.
	failures, _ := simplelru.NewLRU[string, *rate.Limiter](remembered, nil)
	proven, _ := simplelru.NewLRU[string, struct{}](remembered, nil)
	return &throttle{failures: failures, proven: proven}
}

func (t *throttle) admits(host string, hash []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	limiter, failedBefore := t.failures.Get(host)
	return !failedBefore || limiter.Tokens() >= 1 || t.proven.Contains(string(hash))
}

func (t *throttle) succeeded(hash []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proven.Add(string(hash), struct{}{})
}

func (t *throttle) failed(host string, hash []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proven.Remove(string(hash))
	limiter, ok := t.failures.Get(host)
	if !ok {
		limiter = rate.NewLimiter(failuresPerSecond, failureBurst)
		t.failures.Add(host, limiter)
	}
	limiter.Reserve() // failures that raced past admits are owed too
}

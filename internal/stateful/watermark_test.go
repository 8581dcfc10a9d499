package stateful_test

import (
	"testing"
	"time"

	"sluice/internal/stateful"
)

// clocks is a flow with the inputs fast, at 100 s, and slow, at 10 s.
type clocks struct {
	stateful.Progress
	now time.Time
}

func newClocks() *clocks {
	c := &clocks{now: time.Unix(1_000_000, 0)}
	c.Progress = (*stateful.Progress)(nil).Following(
		[]stateful.Watermark{{Inputs: []string{"fast"}}, {Inputs: []string{"slow"}}},
		[]stateful.Sighting{{Newest: 100e6}, {Newest: 10e6}}, c.now)
	return c
}

// poll lets seconds pass, one by one, and returns the watermark in seconds.
func (c *clocks) poll(seconds int, fastHasRows bool, slow func(now time.Time) stateful.Reach) int64 {
	for range seconds {
		c.now = c.now.Add(time.Second)
		streams := map[string]stateful.Reach{"fast": {HadRows: fastHasRows, AsOf: c.now}, "slow": slow(c.now)}
		c.Progress = c.Advanced(streams, stateful.Idleness{Timeout: time.Minute, Continuous: true}, c.now)
	}
	return c.Watermark / 1e6
}

func empty(now time.Time) stateful.Reach { return stateful.Reach{AsOf: now} }

func expect(t *testing.T, when string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s the watermark is %d, want %d", when, got, want)
	}
}

func TestProgress_IdleInputLetsGo(t *testing.T) {
	c := newClocks()
	expect(t, "before the timeout", c.poll(60, true, empty), 10)
	expect(t, "after it", c.poll(1, true, empty), 100)
	returns := func(now time.Time) stateful.Reach { return stateful.Reach{HadRows: true, AsOf: now} }
	expect(t, "when the input returns", c.poll(1, true, returns), 100)
	if held := c.Slowest().Inputs[0]; held != "slow" {
		t.Errorf("it is held by %s", held)
	}
}

func TestProgress_OutageIsNotIdleness(t *testing.T) {
	c := newClocks()
	c.poll(2, true, empty)
	lastPoll := c.now
	expect(t, "during the outage", c.poll(600, true, func(time.Time) stateful.Reach { return empty(lastPoll) }), 10)
	expect(t, "just after it", c.poll(30, true, empty), 10)
	expect(t, "after a minute of polls", c.poll(30, true, empty), 100)
}

func TestProgress_BacklogIsNotIdleness(t *testing.T) {
	c := newClocks()
	behind := func(now time.Time) stateful.Reach { return stateful.Reach{Behind: true, AsOf: now} }
	expect(t, "during the backlog", c.poll(600, true, behind), stateful.Never/1e6)
	expect(t, "at its end", c.poll(1, true, empty), 10)
}

func TestProgress_AllIdleMovesNothing(t *testing.T) {
	expect(t, "with no rows anywhere", newClocks().poll(600, false, empty), 10)
}

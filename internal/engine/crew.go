package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/internal/source"
	"sluice/internal/store"
)

const (
	// musterTime is how long a run that has just begun waits for its shards.
	musterTime = 5 * time.Second
	// rollInterval is how stale the list of live shards may be.
	rollInterval = 250 * time.Millisecond
	// benchTime is how long a shard that could not do its part gets no other.
	benchTime = 30 * time.Second
)

// crew has shards read one opening of a source. It belongs to the goroutine that reads
// the source, and to the lane while that goroutine waits for a permit.
type crew struct {
	flow *flow
	// task is what all its tasks have in common.
	task    task
	bell    *store.Bell
	live    []int
	rollAt  time.Time
	benched map[int]time.Time
	// skip leaves the next read to the source itself, and stateful all of them.
	skip, stateful bool
}

// newCrew is nil for a flow that is not spread.
func (f *flow) newCrew() *crew {
	p := f.pass
	if p.shards < 2 || f.target == nil || f.target.rebuilding {
		return nil
	}
	c := &crew{flow: f, benched: map[int]time.Time{}, task: task{
		Run: p.request.ID, Deployment: p.pipeline.Version, Crew: "sluice_crew_" + strings.ToLower(rand.Text()), Clock: f.lane.clock,
	}}
	for _, planned := range p.plan.Chain(f.Flow) {
		if p.flows[planned] != nil {
			c.task.Flows = append(c.task.Flows, slices.Index(p.plan.Flows, planned))
		}
	}
	if len(c.task.Flows) == 0 {
		return nil
	}
	return c
}

// read has the shards do the stream's next input. It returns no round if there is none,
// and source.ErrUndivided if it is for the stream to read that input itself.
func (c *crew) read(ctx context.Context, stream source.Stream) (*round, error) {
	divisible, ok := stream.(source.Divisible)
	if c == nil || !ok || c.stateful {
		return nil, source.ErrUndivided
	}
	if c.skip {
		c.skip = false
		return nil, source.ErrUndivided
	}
	c.flow.pass.mustered.Do(func() { c.muster(ctx) })
	if err := c.callRoll(ctx); err != nil {
		return nil, err
	}
	shards := slices.DeleteFunc(slices.Clone(c.live), func(shard int) bool { return time.Since(c.benched[shard]) < benchTime })
	if len(shards) < 2 {
		return nil, source.ErrUndivided
	}
	parts, err := divisible.Divide(ctx, len(shards))
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	c.task.Clock = laterThan(c.task.Clock)
	answers, err := c.ask(ctx, shards, parts)
	if err != nil {
		return nil, err
	}
	if !c.accepts(answers) {
		return nil, source.ErrUndivided
	}
	return &round{clock: c.task.Clock, answers: answers}, nil
}

func (c *crew) muster(ctx context.Context) {
	for deadline := time.Now().Add(musterTime); time.Now().Before(deadline); time.Sleep(streamingPace) {
		if c.rollAt = (time.Time{}); c.callRoll(ctx) != nil || len(c.live) == c.flow.pass.shards {
			return // the next roll call meets the error again
		}
	}
}

func (c *crew) callRoll(ctx context.Context) error {
	if time.Since(c.rollAt) < rollInterval {
		return nil
	}
	p := c.flow.pass
	live, err := p.Store.LiveShards(ctx, p.pipeline.ID)
	if err == nil {
		c.live, c.rollAt = slices.DeleteFunc(live, func(shard int) bool { return shard >= p.shards }), time.Now()
	}
	return err
}

// ask returns an answer for each part that is not nil, in order.
func (c *crew) ask(ctx context.Context, shards []int, parts [][]byte) (_ []answer, err error) {
	p, id := c.flow.pass, rand.Text()
	if c.bell == nil {
		if c.bell, err = p.Store.Listen(ctx, c.task.Crew); err != nil {
			return nil, err
		}
	}
	var tasks []store.Part
	for i, part := range parts {
		if c.task.Part = part; part != nil {
			body, _ := json.Marshal(c.task) // plain data always marshals
			tasks = append(tasks, store.Part{Round: id, Shard: shards[i], Body: body})
		}
	}
	if err := p.Store.PostParts(ctx, p.pipeline.ID, tasks); err != nil {
		return nil, err
	}
	got, err := c.collect(ctx, tasks)
	if len(got) < len(tasks) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = p.Store.EndRound(ctx, id) // or else the next attempt does
	}
	answers := make([]answer, len(tasks))
	for i, task := range tasks {
		answers[i] = got[task.Shard]
		answers[i].shard = task.Shard
	}
	return answers, err
}

// collect returns the answers by shard, once it has all of them or a shard is gone.
func (c *crew) collect(ctx context.Context, tasks []store.Part) (map[int]answer, error) {
	ctx, cancel := context.WithTimeout(ctx, maxStep)
	defer cancel()
	got := map[int]answer{}
	for len(got) < len(tasks) {
		if err := c.bell.Wait(ctx, rollInterval); err != nil {
			return got, err
		}
		if err := c.callRoll(ctx); err != nil {
			return got, err
		}
		parts, err := c.flow.pass.Store.TakeAnswers(ctx, tasks[0].Round)
		if err != nil {
			return got, fmt.Errorf("collect the shards' parts: %w", err)
		}
		for _, part := range parts {
			var a answer
			if err := json.Unmarshal(part.Body, &a); err != nil {
				return got, fmt.Errorf("read the answer of shard %d: %w", part.Shard, err)
			}
			got[part.Shard] = a
		}
		for _, task := range tasks {
			if _, answered := got[task.Shard]; !answered && !slices.Contains(c.live, task.Shard) {
				c.log(fmt.Sprintf("shard %d stopped before it had done its part", task.Shard))
				return got, nil
			}
		}
	}
	return got, nil
}

// accepts reports whether every shard has run the flow on its part.
func (c *crew) accepts(answers []answer) bool {
	all := true
	for _, a := range answers {
		if a.Problem != "" {
			c.benched[a.shard] = time.Now()
			c.log(fmt.Sprintf("shard %d on %s could not do its part: %s", a.shard, a.Worker, a.Problem))
		}
		_, ran := a.Shares[c.task.Flows[0]]
		all, c.stateful = all && ran, c.stateful || a.Stateful
	}
	return all
}

// keepAhead makes the time of later rounds later than a step's.
func (c *crew) keepAhead(clock time.Time) {
	if c != nil && clock.After(c.task.Clock) {
		c.task.Clock = clock
	}
}

func (c *crew) log(message string) {
	c.flow.lane.log(store.Event{Level: store.Info, Type: "shard", Flow: c.flow.Name, Message: message})
}

func (c *crew) close() {
	if c != nil && c.bell != nil {
		c.bell.Close()
	}
}

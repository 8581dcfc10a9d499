package stateful

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/internal/duck"
)

// MaxAhead is how far event time may be ahead of the clock and still move a watermark.
const MaxAhead = time.Hour

// longestPoll is the most that one poll adds to the quiet time of an input that is
// polled all the time. A longer gap was an outage.
const longestPoll = 5 * time.Second

// Watermark is one WATERMARK clause.
type Watermark struct {
	// Inputs are the keys of the flow's streams from which its rows come.
	Inputs []string      `json:"inputs"`
	Column string        `json:"column"`
	Delay  time.Duration `json:"delay"`
	// Times gives the event time of each row, as its only column.
	Times Query `json:"-"`
}

// Sighting is the event times of one step's rows of a watermarked input.
type Sighting struct {
	// Newest is the latest that is not ahead, or Never.
	Newest int64
	// Ahead counts those too far ahead of the clock.
	Ahead int64
}

// Observe looks at the step's rows, and sets its Tardy.
func (w Watermark) Observe(ctx context.Context, s *Step) (Sighting, error) {
	seen := Sighting{Newest: Never}
	if !s.Feeds(w.Times) {
		return seen, nil
	}
	var tardy int64
	query := fmt.Sprintf(`SELECT coalesce(max(t) FILTER (t <= %s), %d), count(*) FILTER (t > %[1]s), count(*) FILTER (t IS NULL OR t <= $1)
		FROM (SELECT epoch_us(t) AS t FROM (%[3]s) times(t))`, fmt.Sprint(s.id(), " + ", MaxAhead.Microseconds()), Never, w.Times.Over(s.Relations))
	err := s.Draft.DB.QueryRowContext(ctx, query, s.Before).Scan(&seen.Newest, &seen.Ahead, &tardy)
	s.Tardy = s.Tardy || tardy > 0
	return seen, duck.Classify(err)
}

// Progress is how far event time has come in a flow. Its methods return copies, so a
// step that fails leaves it alone.
type Progress struct {
	// Watermark is the least of those of the inputs that are not idle. It never falls.
	Watermark int64           `json:"watermark"`
	Inputs    []InputProgress `json:"inputs"`
}

// InputProgress is how far one watermarked input has come.
type InputProgress struct {
	Watermark
	// Newest is its greatest event time. Level is what that was when the input was last
	// not behind: only then can none of its partitions or files still hold older rows.
	Newest int64 `json:"newest"`
	Level  int64 `json:"level"`
	// Heard is when it last had a row.
	Heard time.Time `json:"heard"`

	// quiet is for how long polls have found no row, the latest at polled.
	quiet  time.Duration
	polled time.Time
	idle   bool
}

// Reach is where a stream stands after a step.
type Reach struct {
	HadRows, Behind bool
	// AsOf is the time up to which the stream is known to be complete.
	AsOf time.Time
}

// Idleness says when an input stops holding the watermark.
type Idleness struct {
	Timeout time.Duration
	// Continuous is false for triggered runs, between which nothing polls.
	Continuous bool
}

// Following returns the progress, which may be nil, with these watermarks as its
// inputs, each moved on by its sighting.
func (p *Progress) Following(watermarks []Watermark, seen []Sighting, now time.Time) Progress {
	if p == nil {
		p = &Progress{Watermark: Never}
	}
	next := Progress{Watermark: p.Watermark}
	for i, w := range watermarks {
		input := InputProgress{Newest: Never, Level: Never, Heard: now}
		if at := slices.IndexFunc(p.Inputs, func(in InputProgress) bool { return in.Column == w.Column && slices.Equal(in.Inputs, w.Inputs) }); at >= 0 {
			input = p.Inputs[at]
		}
		input.Watermark, input.Newest = w, max(input.Newest, seen[i].Newest)
		next.Inputs = append(next.Inputs, input)
	}
	return next
}

// Advanced returns the progress given where the streams stand, by key.
func (p Progress) Advanced(streams map[string]Reach, rule Idleness, now time.Time) Progress {
	p.Inputs = slices.Clone(p.Inputs)
	for i := range p.Inputs {
		input, reach := &p.Inputs[i], Reach{AsOf: now}
		for _, key := range input.Inputs {
			stream := streams[key]
			reach.HadRows, reach.Behind = reach.HadRows || stream.HadRows, reach.Behind || stream.Behind
			if stream.AsOf.Before(reach.AsOf) {
				reach.AsOf = stream.AsOf
			}
		}
		input.advance(reach, rule, now)
	}
	if slowest := p.Slowest(); slowest != nil {
		p.Watermark = max(p.Watermark, slowest.watermark())
	}
	return p
}

func (in *InputProgress) advance(reach Reach, rule Idleness, now time.Time) {
	if !reach.Behind {
		in.Level = in.Newest
	}
	switch {
	case reach.HadRows || reach.Behind:
		in.Heard, in.polled, in.quiet = now, now, 0
	case !rule.Continuous:
		in.quiet = reach.AsOf.Sub(in.Heard)
	case in.polled.IsZero():
		in.polled = now
	case reach.AsOf.After(in.polled):
		in.quiet += min(reach.AsOf.Sub(in.polled), longestPoll)
		in.polled = reach.AsOf
	}
	in.idle = in.quiet > 0 && in.quiet >= rule.Timeout
}

// watermark is in whole milliseconds, as Spark's is.
func (in *InputProgress) watermark() int64 {
	if in.Level == Never {
		return Never
	}
	return floor(in.Level-in.Delay.Microseconds(), 1000)
}

// Slowest returns the input that holds the watermark, or nil if all are idle.
func (p Progress) Slowest() (slowest *InputProgress) {
	for i := range p.Inputs {
		if in := &p.Inputs[i]; !in.idle && (slowest == nil || in.watermark() < slowest.watermark()) {
			slowest = in
		}
	}
	return slowest
}

package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/internal/source"
	"sluice/internal/stateful"
)

// observe moves the watermark by the step's rows.
func (x *execution) observe(ctx context.Context, step *stateful.Step) (err error) {
	watermarks := x.program.State.Watermarks
	seen := make([]stateful.Sighting, len(watermarks))
	for i, watermark := range watermarks {
		if seen[i], err = watermark.Observe(ctx, step); err != nil {
			return err
		}
		x.noteAhead(watermark, seen[i])
	}
	next := x.advanced(ctx, x.checkpoint.EventTime.Following(watermarks, seen, x.now), x.slices)
	x.eventTime, step.After = &next, next.Watermark
	return nil
}

// aheadLogInterval spaces the event log's warnings about times in the future.
const aheadLogInterval = time.Minute

// noteAhead warns of event times that are too far ahead of the clock to be believed.
func (f *flow) noteAhead(watermark stateful.Watermark, seen stateful.Sighting) {
	subject := fmt.Sprintf("%s of %s", watermark.Column, f.describeStreams(watermark.Inputs))
	switch {
	case seen.Newest == stateful.Never && seen.Ahead > 0:
		f.notice = subject + " is over an hour ahead of the clock in all new rows, so the watermark stands still; if these are local times, set timezone in pipeline.yml"
	case seen.Newest != stateful.Never && strings.HasPrefix(f.notice, subject):
		f.notice = ""
	}
	if seen.Ahead > 0 && time.Since(f.warnedAhead) > aheadLogInterval {
		f.warnedAhead = time.Now()
		f.warn(fmt.Sprintf("%s is over an hour ahead of the clock in %d rows, which are processed but do not move the watermark", subject, seen.Ahead))
	}
}

// advanced is the progress as far as the feeds have come. Taken is nil between steps.
func (f *flow) advanced(ctx context.Context, progress stateful.Progress, taken []*source.Slice) stateful.Progress {
	streams := map[string]stateful.Reach{}
	for i, input := range f.Inputs {
		if input.Stream {
			reach := f.feeds[i].reach(ctx)
			streams[input.Key] = stateful.Reach{HadRows: taken != nil && taken[i].Rows > 0, Behind: reach.behind, AsOf: reach.asOf}
		}
	}
	return progress.Advanced(streams, stateful.Idleness{Timeout: f.pass.plan.IdleTimeout, Continuous: f.pass.continuous}, time.Now())
}

// isDueByWatermark reports that, with no new row, an input has caught up or gone idle
// and so lets the watermark move.
func (f *flow) isDueByWatermark(ctx context.Context) bool {
	earlier := f.checkpoint.EventTime
	if earlier == nil {
		return false
	}
	next := f.advanced(ctx, *earlier, nil)
	if next.Watermark > earlier.Watermark {
		return true
	}
	f.setEventTime(&next)
	return false
}

func (f *flow) setEventTime(progress *stateful.Progress) {
	f.checkpoint.EventTime, f.progress.Watermark, f.progress.HeldBy = progress, time.Time{}, ""
	if progress == nil {
		return
	}
	if progress.Watermark != stateful.Never {
		f.progress.Watermark = time.UnixMicro(progress.Watermark).UTC()
	}
	if slowest := progress.Slowest(); slowest != nil && len(progress.Inputs) > 1 {
		f.progress.HeldBy = f.describeStreams(slowest.Inputs)
	}
}

func (f *flow) describeStreams(keys []string) string {
	var names []string
	for _, input := range f.Inputs {
		if slices.Contains(keys, input.Key) {
			names = append(names, f.pass.plan.Short(input.String()))
		}
	}
	return strings.Join(names, " and ")
}

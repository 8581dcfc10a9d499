package trial

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"sluice/internal/project"
)

// mostBenches bounds the servers that one suite starts.
const mostBenches = 4

// Run runs some of project.TestFiles, several at a time, and returns each one's outcome:
// nil, or what made it fail. Its error is for a suite that could not be run.
func Run(ctx context.Context, bundle project.Bundle, paths []string) (outcomes []error, err error) {
	outcomes = make([]error, len(paths))
	waiting := make(chan int, len(paths))
	for i := range paths {
		waiting <- i
	}
	close(waiting)
	var benches errgroup.Group
	// They start one by one, as the first may have to make the template.
	for n := min(len(paths), runtime.NumCPU(), mostBenches); n > 0 && len(waiting) > 0 && err == nil; n-- {
		var b *bench
		if b, err = openBench(ctx); err == nil {
			benches.Go(func() error {
				for i := range waiting {
					outcomes[i] = b.run(ctx, bundle, paths[i])
				}
				return b.close()
			})
		}
	}
	return outcomes, errors.Join(err, benches.Wait(), ctx.Err())
}

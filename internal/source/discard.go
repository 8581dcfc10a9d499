package source

import "context"

// Discarder is a Stream that keeps something in the outside system under its
// Env.Identity, such as a replication slot. When an identity will never be read
// again, the engine opens its stream, calls Discard in place of Next, and closes it.
type Discarder interface {
	// Discard removes what is kept. It succeeds if nothing is, so it can be retried.
	Discard(ctx context.Context) error
}

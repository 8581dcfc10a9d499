package source

import (
	"context"
	"errors"
)

// ErrUndivided is Divide's answer when the next input is for Next to read.
var ErrUndivided = errors.New("the next input cannot be divided")

// Divisible is a Stream whose next input can be read in parts, by other processes.
//
// The stream that divides stays the only one with a position and a ledger, and these
// are as if it had read everything itself. So it may go from Divide to Next and back
// at any time, and n may differ at each call.
type Divisible interface {
	// Divide describes the next input as n parts in source order, of which some may be
	// nil, and consumes nothing. It returns none after a successful poll that found none.
	Divide(ctx context.Context, n int) (parts [][]byte, err error)
	// ReadPart is for a stream with the same options, opened with no position and used for
	// nothing else. The slice has no position; the receipt says what was read.
	ReadPart(ctx context.Context, part []byte) (slice *Slice, receipt []byte, err error)
	// Join moves past the last Divide's parts, given the receipts of those that were not
	// nil, in order. The slice stands for them all, and has no Query, Rows or Origin. It is
	// nil, and nothing has moved, if Next would have made something else of that input.
	Join(receipts [][]byte) (*Slice, error)
}

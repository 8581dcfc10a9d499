package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/internal/store"
)

// Right is a privilege of one principal on one object.
type Right struct {
	principalID int64
	privilege   Privilege
	object      store.Ref
}

// Rely is Decide for a privilege that the work in hand rests on. Require does the same.
func (j *Judge) Rely(ctx context.Context, privilege Privilege, object store.Ref) (Decision, error) {
	decision, err := j.Decide(ctx, privilege, object)
	if right := (Right{j.ID, privilege, object}); decision.Allowed && !slices.Contains(*j.relied, right) {
		*j.relied = append(*j.relied, right)
	}
	return decision, err
}

// Relied lists the rights that this judge, and those that As returned, have relied on.
func (j *Judge) Relied() []Right { return *j.relied }

// Confirm returns an error unless all that a principal's read relied on still holds.
// The read is in the audit table already, so only a refusal is recorded.
func (a *Authorizer) Confirm(ctx context.Context, who store.Principal, rights []Right) error {
	return a.Read(ctx, who, func(judge *Judge) error {
		for _, right := range rights {
			if err := judge.confirm(RecordingRefusalsOnly(ctx), right); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j *Judge) confirm(ctx context.Context, right Right) error {
	if right.principalID == j.ID {
		return j.Require(ctx, right.privilege, right.object)
	}
	author, err := j.As(ctx, right.principalID)
	if err == nil {
		var decision Decision
		if decision, err = author.Decide(ctx, right.privilege, right.object); decision.Allowed {
			return nil
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Neither the author nor the object is named, as the reader may know of neither.
	return j.Refuse(ctx, string(right.privilege),
		fmt.Errorf("%w: the owner of a view, row filter or mask that this query needs can no longer read its tables", ErrDenied))
}

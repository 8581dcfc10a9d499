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
	// ownerOf, if set, is the view or function as whose owner the principal needs it.
	ownerOf store.Ref
}

// AsOwner is As for the owner of a view or function. Confirm asks what that judge has
// relied on of whoever owns the object then.
func (j *Judge) AsOwner(ctx context.Context, object store.Ref, ownerID int64) (*Judge, error) {
	owner, err := j.As(ctx, ownerID)
	if err == nil {
		owner.owned = object
	}
	return owner, err
}

// Rely is Decide for a privilege that the work in hand rests on. Require does the same.
func (j *Judge) Rely(ctx context.Context, privilege Privilege, object store.Ref) (Decision, error) {
	decision, err := j.Decide(ctx, privilege, object)
	if right := (Right{j.ID, privilege, object, j.owned}); decision.Allowed && !slices.Contains(*j.relied, right) {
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
	if right.ownerOf.Name == "" {
		return j.Require(ctx, right.privilege, right.object)
	}
	author, err := j.ownerOf(ctx, right.ownerOf)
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

func (j *Judge) ownerOf(ctx context.Context, ref store.Ref) (*Judge, error) {
	object, err := j.Catalog.Object(ctx, ref.Class, ref.Name)
	if err != nil {
		return nil, err
	}
	return j.As(ctx, object.OwnerID)
}

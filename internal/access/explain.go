package access

import (
	"context"
	"slices"

	"sluice/internal/store"
)

// Explanation is one decision about one user.
type Explanation struct {
	User      string    `json:"user"`
	Privilege Privilege `json:"privilege"`
	Decision
}

// Explain decides, for someone who manages an object, each privilege of a user on it.
func (j *Judge) Explain(ctx context.Context, user string, ref store.Ref) ([]Explanation, error) {
	if err := j.Require(ctx, Manage, ref); err != nil {
		return nil, err
	}
	principal, err := j.principal(ctx, user)
	if err != nil {
		return nil, err
	}
	other, err := j.As(ctx, principal.ID)
	if err != nil {
		return nil, err
	}
	var explanations []Explanation
	for _, privilege := range slices.Concat(grantable[ref.Class], []Privilege{Manage}) {
		decision, err := other.Decide(ctx, privilege, ref)
		if err != nil {
			return nil, err
		}
		explanations = append(explanations, Explanation{other.Name, privilege, decision})
	}
	return explanations, nil
}

// Readers lists, for someone who manages an object, the users who may read or
// otherwise use it, and why.
func (j *Judge) Readers(ctx context.Context, ref store.Ref) ([]Explanation, error) {
	if err := j.Require(ctx, Manage, ref); err != nil {
		return nil, err
	}
	identities, err := j.Catalog.Identities(ctx)
	if err != nil {
		return nil, err
	}
	readers, privilege := []Explanation{}, grantable[ref.Class][0]
	for _, identity := range identities {
		decision, err := j.with(identity).Decide(ctx, privilege, ref)
		if err != nil {
			return nil, err
		}
		if decision.Allowed && identity.Kind != store.Group {
			readers = append(readers, Explanation{identity.Name, privilege, decision})
		}
	}
	return readers, nil
}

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
// otherwise use it, and why. Those who reach a dataset only through views follow,
// once for each view.
func (j *Judge) Readers(ctx context.Context, ref store.Ref) ([]Explanation, error) {
	if err := j.Require(ctx, Manage, ref); err != nil {
		return nil, err
	}
	identities, err := j.Catalog.Identities(ctx)
	if err != nil {
		return nil, err
	}
	users := slices.DeleteFunc(identities, func(i store.Identity) bool { return i.Kind == store.Group })
	direct, err := j.holders(ctx, users, ref)
	if err != nil || ref.Class != store.DatasetClass {
		return direct, err
	}
	others := slices.DeleteFunc(users, func(i store.Identity) bool {
		return slices.ContainsFunc(direct, func(e Explanation) bool { return e.User == i.Name })
	})
	indirect, err := j.viewReaders(ctx, others, ref)
	return append(direct, indirect...), err
}

// holders lists those of the users who hold an object's main privilege.
func (j *Judge) holders(ctx context.Context, users []store.Identity, ref store.Ref) ([]Explanation, error) {
	holders, privilege := []Explanation{}, grantable[ref.Class][0]
	for _, user := range users {
		decision, err := j.with(user).Decide(ctx, privilege, ref)
		if err != nil {
			return nil, err
		}
		if decision.Allowed {
			holders = append(holders, Explanation{user.Name, privilege, decision})
		}
	}
	return holders, nil
}

func (j *Judge) viewReaders(ctx context.Context, users []store.Identity, dataset store.Ref) (readers []Explanation, err error) {
	views, err := j.viewsOver(ctx, dataset)
	if err != nil {
		return nil, err
	}
	visible, err := j.Allows(ctx, Browse, views...)
	if err != nil {
		return nil, err
	}
	for i, view := range views {
		holders, err := j.holders(ctx, users, view)
		if err != nil {
			return nil, err
		}
		for _, holder := range holders {
			holder.Reason = "through the view " + view.Name + ": " + holder.Reason
			if !visible[i] {
				holder.Reason = "through a view that you have no access to"
			}
			readers = append(readers, holder)
		}
	}
	return readers, nil
}

// viewsOver lists the views, at any depth, whose owners' rights reach a dataset.
func (j *Judge) viewsOver(ctx context.Context, dataset store.Ref) ([]store.Ref, error) {
	datasets, err := j.Catalog.Datasets(ctx)
	if err != nil {
		return nil, err
	}
	reached := []store.Ref{dataset}
	for i := 0; i < len(reached); i++ {
		for _, view := range datasets {
			reads := slices.ContainsFunc(view.Lineage, func(from store.Derivation) bool { return from.Input == reached[i].Name })
			if view.Kind != store.PlainView || !reads || slices.Contains(reached, view.Ref()) {
				continue
			}
			owner, err := j.As(ctx, view.OwnerID)
			if err != nil {
				return nil, err
			}
			decision, err := owner.Decide(ctx, Select, reached[i])
			if err != nil {
				return nil, err
			}
			if decision.Allowed {
				reached = append(reached, view.Ref())
			}
		}
	}
	return reached[1:], nil
}

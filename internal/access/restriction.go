package access

import (
	"context"
	"fmt"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// Restrictions lists, for an administrator, the Rego that narrows access.
func (j *Judge) Restrictions(ctx context.Context) ([]store.Restriction, error) {
	if err := j.RequireAdministrator(ctx); err != nil {
		return nil, err
	}
	return j.restrictions, nil
}

// PutRestriction adds or replaces Rego that narrows access, if it compiles.
func (j *Judge) PutRestriction(ctx context.Context, restriction store.Restriction) error {
	if err := j.RequireAdministrator(ctx); err != nil {
		return err
	}
	if !isPlainName(restriction.Name) {
		return fault.Userf("name a restriction with letters, digits, _ and -")
	}
	if _, err := j.authorizer.policy.compile(ctx, restriction); err != nil {
		return fmt.Errorf("restriction %s: %w", restriction.Name, err)
	}
	j.Record(ctx, "PUT RESTRICTION", store.Ref{Class: "restriction", Name: restriction.Name}, restriction.Rego)
	return j.Catalog.PutRestriction(ctx, restriction)
}

// RemoveRestriction removes Rego that narrows access.
func (j *Judge) RemoveRestriction(ctx context.Context, name string) error {
	if err := j.RequireAdministrator(ctx); err != nil {
		return err
	}
	j.Record(ctx, "REMOVE RESTRICTION", store.Ref{Class: "restriction", Name: name}, "")
	return j.Catalog.RemoveRestriction(ctx, name)
}

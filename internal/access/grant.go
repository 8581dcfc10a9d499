package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// Identify names the object that a user means. With no class, the number of
// parts tells a catalog, a schema and a table or view apart.
func Identify(class store.Class, name string) (store.Ref, error) {
	switch class {
	case "":
		byParts := []store.Class{store.CatalogClass, store.SchemaClass, store.DatasetClass}
		return byParts[min(strings.Count(name, "."), 2)].Named(name), nil
	case "table", "view":
		return store.DatasetClass.Named(name), nil
	case store.MetastoreClass:
		return store.Metastore, nil
	case store.LocationClass:
		if isPattern(name) {
			return store.Ref{}, fault.Userf("location %s: name a folder or a prefix, not a pattern", name)
		}
		return Location(name)
	case store.AddressClass:
		return Address(name)
	}
	if _, known := grantable[class]; !known {
		return store.Ref{}, fault.Userf("%q is not a type of object: choose catalog, schema, table, view, function, "+
			"pipeline, location, secret scope, address or metastore", class)
	}
	return class.Named(name), nil
}

// Managed returns an object that the principal may manage. A location or address
// that is not listed yet is listed now.
func (j *Judge) Managed(ctx context.Context, ref store.Ref) (store.Object, error) {
	if err := j.Require(ctx, Manage, ref); err != nil {
		return store.Object{}, err
	}
	if !outside(ref) {
		return j.Catalog.Object(ctx, ref.Class, ref.Name)
	}
	// Whoever manages the folder above gains nothing by listing one inside it.
	return j.Catalog.EnsureObject(ctx, ref, store.AdminID)
}

// Grant gives privileges on an object to users or groups.
func (j *Judge) Grant(ctx context.Context, privileges []string, ref store.Ref, to ...string) error {
	return j.changeGrants(ctx, privileges, ref, to, func(object store.Object, principal store.Principal, names []string) error {
		j.Record(ctx, "GRANT", ref, strings.Join(names, ", ")+" to "+principal.Name)
		return j.Catalog.Grant(ctx, object.ID, principal.ID, names)
	})
}

// Revoke takes privileges on an object back. ALL PRIVILEGES takes every one.
// What is granted above the object, or to another group, still holds.
func (j *Judge) Revoke(ctx context.Context, privileges []string, ref store.Ref, from ...string) error {
	return j.changeGrants(ctx, privileges, ref, from, func(object store.Object, principal store.Principal, names []string) error {
		j.Record(ctx, "REVOKE", ref, strings.Join(names, ", ")+" from "+principal.Name)
		held := j.protections[ref]
		switch {
		case slices.Contains(names, string(All)):
			names = privilegesOn(ref.Class)
		case held != nil && slices.Contains(held.Grants, store.Grant{Principal: principal.Name, Privilege: string(All)}) &&
			!slices.Equal(names, []string{string(Manage)}):
			return fault.Userf("%s holds ALL PRIVILEGES on %s, which this would leave in force: revoke that instead", principal.Name, ref)
		}
		return j.Catalog.Revoke(ctx, object.ID, principal.ID, names)
	})
}

func (j *Judge) changeGrants(ctx context.Context, privileges []string, ref store.Ref, principals []string,
	change func(store.Object, store.Principal, []string) error,
) error {
	if len(privileges) == 0 || len(principals) == 0 {
		return fault.Userf("name at least one privilege, and one user or group")
	}
	var names []string
	for _, text := range privileges {
		privilege, err := parsePrivilege(text, ref)
		if err != nil {
			return err
		}
		names = append(names, string(privilege))
	}
	object, err := j.Managed(ctx, ref)
	for i := 0; err == nil && i < len(principals); i++ {
		var principal store.Principal
		if principal, err = j.principal(ctx, principals[i]); err == nil {
			err = change(object, principal, names)
		}
	}
	return err
}

// SetOwner hands an object over. Views, functions and pipelines read with their
// owner's rights, so only an administrator may choose someone other than
// themselves or one of their groups.
func (j *Judge) SetOwner(ctx context.Context, ref store.Ref, to string) error {
	object, err := j.Managed(ctx, ref)
	if err != nil {
		return err
	}
	owner, err := j.principal(ctx, to)
	if err != nil {
		return err
	}
	if owner.ID != j.ID && !slices.Contains(j.Groups, owner.Name) {
		if err := j.RequireAdministrator(ctx); err != nil {
			return fmt.Errorf("give %s to someone else: %w", ref, err)
		}
	}
	if ref.Class == store.PipelineClass {
		// Its datasets go with it, which managing the pipeline alone must not yield.
		if err := j.Require(ctx, Own, ref); err != nil {
			return err
		}
	}
	j.Record(ctx, "SET OWNER", ref, owner.Name)
	return j.Catalog.SetOwner(ctx, object, owner.ID)
}

// HeldGrant is a grant on some object.
type HeldGrant struct {
	store.Grant
	On store.Ref `json:"on"`
}

// Grants lists the grants on an object and on those above it. Those who may not
// manage it see only what they hold themselves. The zero Ref stands for every object.
func (j *Judge) Grants(ctx context.Context, ref store.Ref) ([]HeldGrant, error) {
	if ref == (store.Ref{}) {
		return j.allGrants(ctx)
	}
	if ref != store.Metastore && !outside(ref) {
		if err := j.Require(ctx, Browse, ref); err != nil {
			return nil, err
		}
	}
	chain, err := j.chain(ctx, ref)
	if err != nil {
		return nil, err
	}
	return j.visibleGrants(ctx, ref, chain...)
}

func (j *Judge) allGrants(ctx context.Context) ([]HeldGrant, error) {
	refs, err := j.Catalog.GrantedObjects(ctx)
	if err == nil {
		err = j.load(ctx, refs...)
	}
	held := []HeldGrant{}
	for i := 0; err == nil && i < len(refs); i++ {
		var grants []HeldGrant
		grants, err = j.visibleGrants(ctx, refs[i], *j.protections[refs[i]])
		held = append(held, grants...)
	}
	return held, err
}

func (j *Judge) visibleGrants(ctx context.Context, ref store.Ref, links ...store.Protection) ([]HeldGrant, error) {
	manages, err := j.Decide(ctx, Manage, ref)
	held := []HeldGrant{}
	for _, link := range links {
		for _, grant := range link.Grants {
			if manages.Allowed || grant.Principal == j.Name || slices.Contains(j.Groups, grant.Principal) {
				held = append(held, HeldGrant{grant, link.Ref})
			}
		}
	}
	return held, err
}

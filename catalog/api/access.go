package api

import (
	"context"

	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// Object names something that can be granted. Without a type, the parts of the
// name tell a catalog, a schema and a table or view apart.
type Object struct {
	Type string `json:"type,omitempty"`
	Name string `json:"name,omitempty"`
}

func (o Object) ref() (store.Ref, error) { return access.Identify(store.Class(o.Type), o.Name) }

// GrantChange gives or takes back privileges.
type GrantChange struct {
	Privileges []string `json:"privileges"`
	Object     Object   `json:"object"`
	Principals []string `json:"principals"`
}

// AccessQuestion asks what one user may do with an object.
type AccessQuestion struct {
	User   string `json:"user"`
	Object Object `json:"object"`
}

// Rego is the text of a restriction.
type Rego struct {
	Rego string `json:"rego"`
}

func (s *Server) accessRoutes() []route {
	return []route{
		judged("POST /grants", "Grant privileges", s.Access.Change, changeGrants((*access.Judge).Grant)),
		judged("POST /grants/revoke", "Revoke privileges", s.Access.Change, changeGrants((*access.Judge).Revoke)),
		judged("POST /access/explain", "Say what a user may do with an object, and why", s.Access.Read, explain),
		judged("POST /access/who", "List the users who may read an object", s.Access.Read, who),
		judged("GET /restrictions", "List the Rego that narrows access", s.Access.Read, listRestrictions),
		judged("PUT /restrictions/{name}", "Add or replace Rego that narrows access", s.Access.Change, putRestriction),
		judged("DELETE /restrictions/{name}", "Remove Rego that narrows access", s.Access.Change, removeRestriction),
		judged("GET /lineage", "List the table and column lineage that the caller may see", s.Access.Read, lineage),
	}
}

func changeGrants(apply func(*access.Judge, context.Context, []string, store.Ref, ...string) error,
) func(context.Context, *access.Judge, call, GrantChange) (None, error) {
	return func(ctx context.Context, judge *access.Judge, _ call, in GrantChange) (None, error) {
		ref, err := in.Object.ref()
		if err != nil {
			return None{}, err
		}
		return None{}, apply(judge, ctx, in.Privileges, ref, in.Principals...)
	}
}

func explain(ctx context.Context, judge *access.Judge, _ call, in AccessQuestion) ([]access.Explanation, error) {
	ref, err := in.Object.ref()
	if err != nil {
		return nil, err
	}
	return judge.Explain(ctx, in.User, ref)
}

func who(ctx context.Context, judge *access.Judge, _ call, in Object) ([]access.Explanation, error) {
	ref, err := in.ref()
	if err != nil {
		return nil, err
	}
	return judge.Readers(ctx, ref)
}

func listRestrictions(ctx context.Context, judge *access.Judge, _ call, _ None) ([]store.Restriction, error) {
	return judge.Restrictions(ctx)
}

func putRestriction(ctx context.Context, judge *access.Judge, c call, in Rego) (None, error) {
	return None{}, judge.PutRestriction(ctx, store.Restriction{Name: c.PathValue("name"), Rego: in.Rego})
}

func removeRestriction(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	return None{}, judge.RemoveRestriction(ctx, c.PathValue("name"))
}

func lineage(ctx context.Context, judge *access.Judge, _ call, _ None) ([]guard.Edge, error) {
	return guard.Lineage(ctx, judge)
}

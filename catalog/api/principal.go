package api

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
)

// DefaultTokenLifetime is how long a token lasts unless its request says otherwise.
const DefaultTokenLifetime = 90 * 24 * time.Hour

// NewUser asks for a user and their first token.
type NewUser struct {
	Name           string `json:"name"`
	ServiceAccount bool   `json:"service_account,omitempty"`
	NewToken
}

// NewToken asks for a token.
type NewToken struct {
	// LifetimeSeconds of zero never ends. The default is DefaultTokenLifetime.
	LifetimeSeconds *uint32 `json:"lifetime_seconds,omitempty"`
}

// IssuedToken is the only place where a token is ever shown.
type IssuedToken struct {
	store.Token
	Secret string `json:"token"`
}

// Group is a group with its direct members.
type Group struct {
	Name string `json:"name"`
	Members
}

// Members names users or groups.
type Members struct {
	Members []string `json:"members"`
}

func (s *Server) principalRoutes() []route {
	return []route{
		judged("GET /me", "Say who the caller is", s.Access.Read, me),
		judged("GET /users", "List users and service accounts", s.Access.Read, listUsers),
		judged("POST /users", "Add a user, and issue their first token", s.Access.Change, addUser),
		judged("DELETE /users/{name}", "Remove a user", s.Access.Change, removeUser),
		judged("GET /users/{name}/tokens", "List a user's tokens", s.Access.Read, listTokens),
		judged("POST /users/{name}/tokens", "Issue another token", s.Access.Change, addToken),
		judged("DELETE /users/{name}/tokens", "Revoke all of a user's tokens", s.Access.Change, revokeTokens),
		judged("DELETE /users/{name}/tokens/{id}", "Revoke a token", s.Access.Change, revokeToken),
		judged("GET /groups", "List groups and their members", s.Access.Read, listGroups),
		judged("DELETE /groups/{name}", "Remove a group", s.Access.Change, removeGroup),
		judged("POST /groups/{name}/members", "Add members, making the group if need be", s.Access.Change, addMembers),
		judged("POST /groups/{name}/members/remove", "Remove members", s.Access.Change, removeMembers),
	}
}

func me(_ context.Context, judge *access.Judge, _ call, _ None) (store.Identity, error) {
	return judge.Identity, nil
}

func listUsers(ctx context.Context, judge *access.Judge, _ call, _ None) ([]store.Identity, error) {
	principals, err := judge.Principals(ctx)
	return slices.DeleteFunc(principals, func(p store.Identity) bool { return p.Kind == store.Group }), err
}

func addUser(ctx context.Context, judge *access.Judge, _ call, in NewUser) (IssuedToken, error) {
	kind := store.User
	if in.ServiceAccount {
		kind = store.ServiceAccount
	}
	if err := judge.AddUser(ctx, in.Name, kind); err != nil {
		return IssuedToken{}, err
	}
	return in.issue(ctx, judge, in.Name)
}

func (n NewToken) issue(ctx context.Context, judge *access.Judge, user string) (IssuedToken, error) {
	lifetime := DefaultTokenLifetime
	if n.LifetimeSeconds != nil {
		lifetime = time.Duration(*n.LifetimeSeconds) * time.Second
	}
	secret, token, err := judge.IssueToken(ctx, user, lifetime)
	return IssuedToken{token, secret}, err
}

func removeUser(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	return None{}, judge.RemoveUser(ctx, c.PathValue("name"))
}

func listTokens(ctx context.Context, judge *access.Judge, c call, _ None) ([]store.Token, error) {
	return judge.Tokens(ctx, c.PathValue("name"))
}

func addToken(ctx context.Context, judge *access.Judge, c call, in NewToken) (IssuedToken, error) {
	return in.issue(ctx, judge, c.PathValue("name"))
}

func revokeTokens(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	return None{}, judge.RevokeTokens(ctx, c.PathValue("name"))
}

func revokeToken(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	id, err := strconv.ParseInt(c.PathValue("id"), 10, 64)
	if err != nil {
		return None{}, fault.Userf("a token's id is a number")
	}
	return None{}, judge.RevokeToken(ctx, c.PathValue("name"), id)
}

func listGroups(ctx context.Context, judge *access.Judge, _ call, _ None) ([]Group, error) {
	principals, err := judge.Principals(ctx)
	if err != nil {
		return nil, err
	}
	memberships, err := judge.Catalog.Memberships(ctx)
	members := map[string][]string{}
	for _, m := range memberships {
		members[m.Group] = append(members[m.Group], m.Member)
	}
	var groups []Group
	for _, p := range principals {
		if p.Kind == store.Group && p.ID != store.UsersID {
			groups = append(groups, Group{p.Name, Members{append([]string{}, members[p.Name]...)}})
		}
	}
	return groups, err
}

func removeGroup(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	return None{}, judge.RemoveGroup(ctx, c.PathValue("name"))
}

func addMembers(ctx context.Context, judge *access.Judge, c call, in Members) (None, error) {
	return None{}, judge.AddMembers(ctx, c.PathValue("name"), in.Members)
}

func removeMembers(ctx context.Context, judge *access.Judge, c call, in Members) (None, error) {
	return None{}, judge.RemoveMembers(ctx, c.PathValue("name"), in.Members)
}

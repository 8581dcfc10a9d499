package access

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/internal/fault"
	"sluice/internal/store"
)

var principalName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.@+' -]*$`)

// isPlainName counts apart from the pattern, which a count would make slow to compile.
func isPlainName(name string) bool {
	return utf8.RuneCountInString(name) <= 128 && principalName.MatchString(name)
}

func refOf(p store.Principal) store.Ref { return store.Ref{Class: store.Class(p.Kind), Name: p.Name} }

func addPrincipal(ctx context.Context, q store.Queries, name string, kind store.PrincipalKind) (store.Principal, error) {
	if !isPlainName(name) {
		return store.Principal{}, fault.Userf("%q cannot name a %s: use up to 128 letters, digits, spaces and _ . @ + ' -", name, kind)
	}
	return q.AddPrincipal(ctx, strings.ToLower(name), kind)
}

// principal looks up a principal that a user named.
func (j *Judge) principal(ctx context.Context, name string) (store.Principal, error) {
	principal, err := j.Catalog.Principal(ctx, strings.ToLower(name))
	if errors.Is(err, store.ErrNotFound) {
		err = fault.Userf("%w: an administrator makes one with `sluice user add` or `sluice group add`", err)
	}
	return principal, err
}

// Principals lists all users, service accounts and groups, for an administrator.
func (j *Judge) Principals(ctx context.Context) ([]store.Identity, error) {
	if err := j.RequireAdministrator(ctx); err != nil {
		return nil, err
	}
	return j.Catalog.Identities(ctx)
}

// AddUser makes a user or service account.
func (j *Judge) AddUser(ctx context.Context, name string, kind store.PrincipalKind) error {
	if err := j.RequireAdministrator(ctx); err != nil {
		return err
	}
	user, err := addPrincipal(ctx, j.Catalog, name, kind)
	j.Record(ctx, "ADD USER", refOf(user), "")
	return err
}

// RemoveUser removes a user or service account with its tokens and grants.
func (j *Judge) RemoveUser(ctx context.Context, name string) error {
	if err := j.RequireAdministrator(ctx); err != nil {
		return err
	}
	user, err := j.account(ctx, name)
	if err != nil {
		return err
	}
	return j.remove(ctx, "REMOVE USER", user)
}

// RemoveGroup removes a group with its grants. Its members stay.
func (j *Judge) RemoveGroup(ctx context.Context, name string) error {
	group, err := j.group(ctx, name)
	if err != nil {
		return err
	}
	return j.remove(ctx, "REMOVE GROUP", group)
}

func (j *Judge) remove(ctx context.Context, action string, principal store.Principal) error {
	if principal.ID <= store.UsersID {
		return fault.Userf("%s is built in and cannot be removed", principal.Name)
	}
	j.Record(ctx, action, refOf(principal), "")
	return j.Catalog.RemovePrincipal(ctx, principal)
}

// group looks up a group that an administrator wants to change.
func (j *Judge) group(ctx context.Context, name string) (store.Principal, error) {
	if err := j.RequireAdministrator(ctx); err != nil {
		return store.Principal{}, err
	}
	group, err := j.principal(ctx, name)
	switch {
	case err != nil:
	case group.Kind != store.Group:
		err = fault.Userf("%s is a %s, not a group", group.Name, group.Kind)
	case group.ID == store.UsersID:
		err = fault.Userf("the group %s always holds everyone, and cannot be changed", group.Name)
	}
	return group, err
}

// AddMembers puts users or groups into a group, making it if need be.
func (j *Judge) AddMembers(ctx context.Context, name string, members []string) error {
	group, err := j.group(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		group, err = addPrincipal(ctx, j.Catalog, name, store.Group)
		j.Record(ctx, "ADD GROUP", refOf(group), "")
	}
	if err != nil {
		return err
	}
	above, err := j.Catalog.Identity(ctx, group.ID)
	if err != nil {
		return err
	}
	return j.changeMembers(ctx, "ADD MEMBER", group, members, func(member store.Principal) error {
		if member.ID == group.ID || slices.Contains(above.Groups, member.Name) {
			return fault.Userf("%s cannot join %s: a group would then contain itself", member.Name, group.Name)
		}
		return j.Catalog.AddMember(ctx, group.ID, member.ID)
	})
}

// RemoveMembers takes users or groups out of a group.
func (j *Judge) RemoveMembers(ctx context.Context, name string, members []string) error {
	group, err := j.group(ctx, name)
	if err != nil {
		return err
	}
	return j.changeMembers(ctx, "REMOVE MEMBER", group, members, func(member store.Principal) error {
		if member.ID == store.AdminID && group.ID == store.AdminsID {
			return fault.Userf("%s always stays in %s", member.Name, group.Name)
		}
		return j.Catalog.RemoveMember(ctx, group.ID, member.ID)
	})
}

func (j *Judge) changeMembers(ctx context.Context, action string, group store.Principal, names []string, change func(store.Principal) error) error {
	for _, name := range names {
		member, err := j.principal(ctx, name)
		if err != nil {
			return err
		}
		if err := change(member); err != nil {
			return err
		}
		j.Record(ctx, action, refOf(group), member.Name)
	}
	return nil
}

// account looks up the caller or, for an administrator, any user.
func (j *Judge) account(ctx context.Context, name string) (store.Principal, error) {
	if strings.ToLower(name) == j.Name {
		return j.Principal, nil
	}
	if err := j.RequireAdministrator(ctx); err != nil {
		return store.Principal{}, err
	}
	user, err := j.principal(ctx, name)
	if err == nil && user.Kind == store.Group {
		err = fault.Userf("%s is a group, not a user", user.Name)
	}
	return user, err
}

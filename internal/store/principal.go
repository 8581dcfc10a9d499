package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/fault"
)

// The principals that every catalog starts with.
const (
	AdminID  int64 = 1
	AdminsID int64 = 2 // the group of administrators
	UsersID  int64 = 3 // the group that everyone is in
)

// PrincipalKind tells people, programs and groups apart. They share one name space.
type PrincipalKind string

// The kinds of principal.
const (
	User           PrincipalKind = "user"
	ServiceAccount PrincipalKind = "service account"
	Group          PrincipalKind = "group"
)

// Principal is someone who can own objects and be granted privileges.
type Principal struct {
	ID   int64         `json:"-"`
	Name string        `json:"name"`
	Kind PrincipalKind `json:"kind"`
}

// Identity is a principal with every group that it is in, directly or not.
type Identity struct {
	Principal
	Groups []string `json:"groups"`
}

const foreignKeyViolation = "23503"

func violatesReference(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == foreignKeyViolation
}

// An identity provider cannot make anyone an administrator (2). Everyone is a user (3).
const selectIdentities = `
	SELECT p.id, p.name, p.kind, ARRAY(
		WITH RECURSIVE within (id) AS (
			VALUES (p.id), (3)
			UNION SELECT id FROM principals WHERE kind = 'group' AND id <> 2 AND name = ANY(p.claimed_groups)
			UNION SELECT group_id FROM memberships JOIN within ON member_id = id)
		SELECT name FROM principals JOIN within USING (id) WHERE id <> p.id ORDER BY name)
	FROM principals p `

// Identity looks a principal and its groups up by id.
func (q Queries) Identity(ctx context.Context, id int64) (Identity, error) {
	identity, err := one[Identity](ctx, q, selectIdentities+`WHERE p.id = $1`, id)
	if err != nil {
		return Identity{}, fmt.Errorf("principal %d: %w", id, err)
	}
	return identity, nil
}

// Identities lists all principals by name.
func (q Queries) Identities(ctx context.Context) ([]Identity, error) {
	return all[Identity](ctx, q, selectIdentities+`ORDER BY p.name`)
}

// Principal looks a user, service account or group up by name.
func (q Queries) Principal(ctx context.Context, name string) (Principal, error) {
	principal, err := one[Principal](ctx, q, `SELECT id, name, kind FROM principals WHERE name = $1`, storable(name))
	if err != nil {
		return Principal{}, fmt.Errorf("user or group %s: %w", name, err)
	}
	return principal, nil
}

// AddPrincipal makes a principal whose name is free.
func (q Queries) AddPrincipal(ctx context.Context, name string, kind PrincipalKind) (Principal, error) {
	principal, err := one[Principal](ctx, q, `
		INSERT INTO principals (name, kind) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id, name, kind`, name, kind)
	if errors.Is(err, ErrNotFound) {
		return Principal{}, fault.Userf("a user or group named %s exists already", name)
	}
	return principal, err
}

// RemovePrincipal removes a principal with its tokens, grants and memberships.
func (q Queries) RemovePrincipal(ctx context.Context, principal Principal) error {
	owned, err := one[Ref](ctx, q, `SELECT class, name FROM objects WHERE owner_id = $1 ORDER BY id LIMIT 1`, principal.ID)
	if err == nil {
		return fault.Userf("%s still owns %s: hand over all that it owns with ALTER ... OWNER TO first", principal.Name, owned)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err = q.db.Exec(ctx, `
		WITH removed AS (DELETE FROM principals WHERE id = $1 RETURNING subject, claimed_at)
		INSERT INTO removed_subjects SELECT subject, greatest(now(), claimed_at) FROM removed WHERE subject IS NOT NULL
		ON CONFLICT (subject) DO UPDATE SET removed_at = excluded.removed_at`, principal.ID)
	return err
}

// Membership says that a principal is directly in a group.
type Membership struct{ Group, Member string }

// Memberships lists who is directly in each group.
func (q Queries) Memberships(ctx context.Context) ([]Membership, error) {
	return all[Membership](ctx, q, `
		SELECT g.name, m.name FROM memberships JOIN principals g ON g.id = group_id JOIN principals m ON m.id = member_id
		ORDER BY 1, 2`)
}

// AddMember puts a principal into a group.
func (q Queries) AddMember(ctx context.Context, groupID, memberID int64) error {
	_, err := q.db.Exec(ctx, `INSERT INTO memberships (group_id, member_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, groupID, memberID)
	return err
}

// RemoveMember takes a principal out of a group.
func (q Queries) RemoveMember(ctx context.Context, groupID, memberID int64) error {
	_, err := q.db.Exec(ctx, `DELETE FROM memberships WHERE group_id = $1 AND member_id = $2`, groupID, memberID)
	return err
}

// Claim is what an identity provider said of a user at some time.
type Claim struct {
	Subject string
	// Groups count where a group of that name exists.
	Groups []string
	At     time.Time
}

// Federated is a user whom an identity provider vouches for.
type Federated struct {
	Principal
	Claim
}

// Federated looks a user up by an identity provider's identifier.
func (q Queries) Federated(ctx context.Context, subject string) (Federated, error) {
	return one[Federated](ctx, q, `
		SELECT id, name, kind, subject, claimed_groups, claimed_at FROM principals WHERE subject = $1`, subject)
}

// RemovedSince reports whether a claim's user has been removed since it was made.
func (q Queries) RemovedSince(ctx context.Context, claim Claim) (removed bool, err error) {
	err = q.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM removed_subjects WHERE subject = $1 AND removed_at >= $2)`, claim.Subject, claim.At).Scan(&removed)
	return removed, err
}

// SetClaim records a claim, unless a later one is known.
func (q Queries) SetClaim(ctx context.Context, userID int64, claim Claim) error {
	_, err := q.db.Exec(ctx, `
		UPDATE principals SET subject = $2, claimed_groups = $3, claimed_at = $4
		WHERE id = $1 AND coalesce(claimed_at <= $4, true)`, userID, claim.Subject, claim.Groups, claim.At)
	return err
}

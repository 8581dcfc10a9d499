package store

import (
	"context"
	"fmt"
)

// Grant gives a principal a privilege on some object.
type Grant struct {
	Principal string `json:"principal"`
	Privilege string `json:"privilege"`
}

// Protection says who owns an object and who has been granted what on it.
type Protection struct {
	Ref
	Owner  string  `json:"owner"`
	Grants []Grant `json:"grants"`
	// Internal is true of a private dataset or a sink.
	Internal bool `json:"internal"`
}

// Protections looks many objects up at once, leaving out those that do not exist.
func (q Queries) Protections(ctx context.Context, refs []Ref) ([]Protection, error) {
	classes, names := make([]string, len(refs)), make([]string, len(refs))
	for i, ref := range refs {
		classes[i], names[i] = string(ref.Class), storable(ref.Name)
	}
	protections, err := all[Protection](ctx, q, `
		SELECT o.class, o.name, (SELECT name FROM principals WHERE id = o.owner_id), (
			SELECT coalesce(json_agg(json_build_object('principal', p.name, 'privilege', privilege) ORDER BY p.name, privilege), '[]')
			FROM grants JOIN principals p ON p.id = principal_id WHERE object_id = o.id),
			EXISTS (SELECT FROM datasets WHERE id = o.id AND (private OR kind = 'sink'))
		FROM objects o WHERE (o.class, o.name) IN (SELECT * FROM unnest($1::text[], $2::text[]))`, classes, names)
	if err != nil {
		return nil, fmt.Errorf("read grants: %w", err)
	}
	return protections, nil
}

// GrantedObjects lists the objects on which anything is granted.
func (q Queries) GrantedObjects(ctx context.Context) ([]Ref, error) {
	return all[Ref](ctx, q, `SELECT class, name FROM objects WHERE id IN (SELECT object_id FROM grants) ORDER BY class, name`)
}

// Grant gives privileges on an object.
func (q Queries) Grant(ctx context.Context, objectID, principalID int64, privileges []string) error {
	_, err := q.db.Exec(ctx, `
		INSERT INTO grants (object_id, principal_id, privilege) SELECT $1, $2, unnest($3::text[])
		ON CONFLICT DO NOTHING`, objectID, principalID, privileges)
	return err
}

// Revoke takes privileges on an object back, whether or not they were given.
func (q Queries) Revoke(ctx context.Context, objectID, principalID int64, privileges []string) error {
	_, err := q.db.Exec(ctx, `
		DELETE FROM grants WHERE object_id = $1 AND principal_id = $2 AND privilege = ANY($3)`, objectID, principalID, privileges)
	return err
}

// Restriction is Rego that an administrator added to narrow access.
type Restriction struct {
	Name string `json:"name"`
	Rego string `json:"rego"`
}

// PutRestriction adds or replaces a restriction.
func (q Queries) PutRestriction(ctx context.Context, r Restriction) error {
	_, err := q.db.Exec(ctx, `INSERT INTO restrictions VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET rego = $2`, r.Name, r.Rego)
	return err
}

// RemoveRestriction removes a restriction.
func (q Queries) RemoveRestriction(ctx context.Context, name string) error {
	if _, err := one[Restriction](ctx, q, `DELETE FROM restrictions WHERE name = $1 RETURNING name, rego`, storable(name)); err != nil {
		return fmt.Errorf("restriction %s: %w", name, err)
	}
	return nil
}

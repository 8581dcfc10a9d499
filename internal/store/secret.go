package store

import (
	"context"
	"fmt"
	"time"
)

// Secret describes a stored secret without its value.
type Secret struct {
	Scope     string    `json:"scope"`
	Key       string    `json:"key"`
	UpdatedAt time.Time `json:"updated_at"`
}

// SealedValue is a secret's encrypted value.
type SealedValue struct {
	// SealedBy is the fingerprint of the encryption key.
	SealedBy string
	Sealed   []byte
}

const fromSecrets = ` FROM secrets s JOIN objects o ON o.id = s.scope_id `

// PutSecret stores or replaces a secret. ownerID owns the scope if it is new.
func (q Queries) PutSecret(ctx context.Context, ownerID int64, scope, key string, value SealedValue) error {
	object, err := q.EnsureObject(ctx, Ref{SecretScopeClass, scope}, ownerID)
	if err != nil {
		return err
	}
	_, err = q.db.Exec(ctx, `
		INSERT INTO secrets (scope_id, key, sealed_by, sealed) VALUES ($1, $2, $3, $4)
		ON CONFLICT (scope_id, key) DO UPDATE SET sealed_by = $3, sealed = $4, updated_at = now()`,
		object.ID, key, value.SealedBy, value.Sealed)
	if err != nil {
		return fmt.Errorf("store secret %s/%s: %w", scope, key, err)
	}
	return nil
}

// SealedSecret looks a secret's value up.
func (q Queries) SealedSecret(ctx context.Context, scope, key string) (SealedValue, error) {
	value, err := one[SealedValue](ctx, q, `SELECT s.sealed_by, s.sealed`+fromSecrets+`WHERE o.name = $1 AND s.key = $2`, scope, key)
	if err != nil {
		return SealedValue{}, fmt.Errorf("secret %s/%s: %w", scope, key, err)
	}
	return value, nil
}

// SecretSealers lists the fingerprints of the keys that encrypted the secrets.
func (q Queries) SecretSealers(ctx context.Context) ([]string, error) {
	var sealers []string
	if err := q.db.QueryRow(ctx, `SELECT array_agg(DISTINCT sealed_by) FROM secrets`).Scan(&sealers); err != nil {
		return nil, fmt.Errorf("look at the stored secrets: %w", err)
	}
	return sealers, nil
}

// Secrets lists all secrets by scope and key.
func (q Queries) Secrets(ctx context.Context) ([]Secret, error) {
	return all[Secret](ctx, q, `SELECT o.name, s.key, s.updated_at`+fromSecrets+`ORDER BY 1, 2`)
}

// DeleteSecret removes a secret. Its scope stays, with its owner and grants.
func (q Queries) DeleteSecret(ctx context.Context, scope, key string) error {
	deleted, err := q.db.Exec(ctx, `
		DELETE FROM secrets s USING objects o WHERE o.id = s.scope_id AND o.name = $1 AND s.key = $2`, scope, key)
	if err == nil && deleted.RowsAffected() == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return fmt.Errorf("delete secret %s/%s: %w", scope, key, err)
	}
	return nil
}

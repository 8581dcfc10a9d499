package api

import (
	"context"

	"sluice/internal/access"
	"sluice/internal/option"
	"sluice/internal/secret"
	"sluice/internal/store"
)

// NewSecret is a value to store. No route returns it.
type NewSecret struct {
	Value string `json:"value"`
}

func (s *Server) secretRoutes() []route {
	return []route{
		judged("GET /secrets", "List the names of secrets", s.Access.Read, s.listSecrets),
		judged("PUT /secrets/{scope}/{key}", "Store or replace a secret", s.Access.Change, s.putSecret),
		judged("DELETE /secrets/{scope}/{key}", "Delete a secret", s.Access.Change, s.deleteSecret),
	}
}

func (s *Server) vault(judge *access.Judge) *secret.Vault {
	return secret.NewVault(judge.Catalog, s.SecretKeyFile)
}

func secretIn(c call) (option.SecretRef, store.Ref) {
	name := option.SecretRef{Scope: c.PathValue("scope"), Key: c.PathValue("key")}
	return name, store.SecretScopeClass.Named(name.Scope)
}

func (s *Server) listSecrets(ctx context.Context, judge *access.Judge, _ call, _ None) ([]store.Secret, error) {
	secrets, err := s.vault(judge).List(ctx)
	if err != nil {
		return nil, err
	}
	scopes := make([]store.Ref, len(secrets))
	for i, listed := range secrets {
		scopes[i] = store.SecretScopeClass.Named(listed.Scope)
	}
	allowed, err := judge.Allows(ctx, access.Browse, scopes...)
	visible := []store.Secret{}
	for i := range allowed {
		if allowed[i] {
			visible = append(visible, secrets[i])
		}
	}
	return visible, err
}

func (s *Server) putSecret(ctx context.Context, judge *access.Judge, c call, in NewSecret) (None, error) {
	name, scope := secretIn(c)
	if err := judge.RequireCreate(ctx, scope); err != nil {
		return None{}, err
	}
	judge.Record(ctx, "PUT SECRET", scope, name.Key)
	return None{}, s.vault(judge).Put(ctx, c.caller.ID, name, in.Value)
}

func (s *Server) deleteSecret(ctx context.Context, judge *access.Judge, c call, _ None) (None, error) {
	name, scope := secretIn(c)
	if err := judge.Require(ctx, access.Own, scope); err != nil {
		return None{}, err
	}
	judge.Record(ctx, "DELETE SECRET", scope, name.Key)
	return None{}, s.vault(judge).Delete(ctx, name)
}

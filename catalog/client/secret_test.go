package client_test

import (
	"errors"
	"testing"

	"sluice/internal/access"
	"sluice/internal/secret"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestSecrets_AreTheirScopesOwners(t *testing.T) {
	t.Setenv(secret.KeyVariable, "")
	ctx := t.Context()
	catalog, err := store.Open(ctx, stacktest.Postgres(t))
	must(t, err)
	t.Cleanup(catalog.Close)
	admin, stranger := serve(t, catalog)
	must(t, admin.PutSecret(ctx, "Shop", "smtp", "hunter2"))

	for name, err := range map[string]error{
		"replace": stranger.PutSecret(ctx, "shop", "smtp", "mine"),
		"create":  stranger.PutSecret(ctx, "own", "smtp", "mine"),
		"delete":  stranger.DeleteSecret(ctx, "shop", "smtp"),
	} {
		if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, access.ErrDenied) {
			t.Errorf("a stranger's %s: %v", name, err)
		}
	}
	if listed, err := stranger.Secrets(ctx); err != nil || len(listed) > 0 {
		t.Errorf("a stranger sees %v, %v", listed, err)
	}
	if listed, err := admin.Secrets(ctx); err != nil || len(listed) != 1 || listed[0].Scope != "shop" {
		t.Errorf("the owner sees %v, %v", listed, err)
	}
	must(t, admin.DeleteSecret(ctx, "shop", "smtp"))
	if err := admin.DeleteSecret(ctx, "shop", "smtp"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("deleting twice: %v", err)
	}
}

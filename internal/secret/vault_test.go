package secret

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

var smtp = option.SecretRef{Scope: "Shop", Key: "SMTP"}

// newVault returns one that holds smtp.
func newVault(t *testing.T) *Vault {
	t.Setenv(KeyVariable, "")
	catalog, err := store.Open(t.Context(), stacktest.Postgres(t))
	must(t, err)
	t.Cleanup(catalog.Close)
	vault := NewVault(catalog.Queries, filepath.Join(t.TempDir(), "secret.key"))
	must(t, vault.Put(t.Context(), store.AdminID, smtp, "hunter2"))
	return vault
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a user's error with %q", err, want)
	}
}

func resolve(t *testing.T, vault *Vault, ref option.SecretRef) error {
	_, _, err := vault.Resolve(t.Context(), option.Checked{Secrets: map[string]option.SecretRef{"server": ref}})
	return err
}

func TestVault_PutResolveListDelete(t *testing.T) {
	ctx, vault := t.Context(), newVault(t)
	must(t, vault.Put(ctx, store.AdminID, option.SecretRef{Scope: "shop", Key: "smtp"}, "hunter3"))
	checked := option.Checked{Values: option.Values{"to": "me"}, Secrets: map[string]option.SecretRef{"server": smtp}}
	values, redactor, err := vault.Resolve(ctx, checked)
	if err != nil || values["server"] != "hunter3" || values["to"] != "me" || len(checked.Values) != 1 || redactor.Text("hunter3") != Placeholder {
		t.Errorf("resolved %q, %v", values, err)
	}
	if stored, err := vault.store.SealedSecret(ctx, "shop", "smtp"); err != nil || bytes.Contains(stored.Sealed, []byte("hunter")) {
		t.Errorf("stored %q, %v", stored.Sealed, err)
	}
	if info, err := os.Stat(vault.keyFile); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("key file: %v, %v", info, err)
	}
	if listed, err := vault.List(ctx); err != nil || len(listed) != 1 || listed[0].Scope != "shop" || listed[0].Key != "smtp" {
		t.Errorf("listed %v, %v", listed, err)
	}
	must(t, vault.Delete(ctx, smtp))
	wantRefusal(t, resolve(t, vault, smtp), "sluice secret put shop smtp")
	if err := vault.Delete(ctx, smtp); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("deleting twice: %v", err)
	}
}

func TestVault_RefusesBadInput(t *testing.T) {
	ctx, vault := t.Context(), newVault(t)
	wantRefusal(t, vault.Put(ctx, store.AdminID, smtp, ""), "is empty")
	wantRefusal(t, vault.Put(ctx, store.AdminID, smtp, "\xff"), "not UTF-8")
	wantRefusal(t, vault.Put(ctx, store.AdminID, smtp, strings.Repeat("x", MaxValueBytes+1)), "longer than 128 KiB")
	wantRefusal(t, vault.Put(ctx, store.AdminID, option.SecretRef{Scope: "a/b", Key: "c"}, "x"), "cannot name")
}

func TestVault_AValueIsBoundToItsName(t *testing.T) {
	ctx, vault := t.Context(), newVault(t)
	stored, err := vault.store.SealedSecret(ctx, "shop", "smtp")
	must(t, err)
	for _, elsewhere := range []option.SecretRef{{Scope: "other", Key: "smtp"}, {Scope: "shop", Key: "other"}} {
		must(t, vault.store.PutSecret(ctx, store.AdminID, elsewhere.Scope, elsewhere.Key, stored))
		wantRefusal(t, resolve(t, vault, elsewhere), "has been altered")
	}
}

func TestVault_AWrongOrMissingKey(t *testing.T) {
	ctx, vault := t.Context(), newVault(t)
	key, err := os.ReadFile(vault.keyFile)
	must(t, err)
	must(t, os.Remove(vault.keyFile))
	for variable, want := range map[string]string{
		"":      "key is missing",
		"short": "must hold 32 bytes",
		base64.StdEncoding.EncodeToString(make([]byte, keyBytes)): "is not the one that encrypted",
	} {
		t.Setenv(KeyVariable, variable)
		wantRefusal(t, resolve(t, vault, smtp), want)
		wantRefusal(t, vault.Put(ctx, store.AdminID, smtp, "x"), want)
	}
	production := NewVault(vault.store, "")
	t.Setenv(KeyVariable, string(key))
	must(t, resolve(t, production, smtp))

	t.Setenv(KeyVariable, "")
	wantRefusal(t, resolve(t, production, smtp), "set SLUICE_SECRET_KEY")
	// The way out of a lost key.
	must(t, vault.Delete(ctx, smtp))
	must(t, vault.Put(ctx, store.AdminID, smtp, "new"))
}

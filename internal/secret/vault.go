// Package secret keeps the values that pipelines name with secret(scope, key).
//
// The catalog holds each value only encrypted, with AES-256-GCM, and bound to
// its scope and key, so a row copied to another name does not decrypt. The
// encryption key is never in the catalog. A value leaves the vault only through
// Resolve, together with the Redactor that keeps it out of messages.
//
// The vault checks no grants: its callers do.
package secret

import (
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/store"
)

// MaxValueBytes is the size of the largest value.
const MaxValueBytes = 128 << 10

var validName = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.@-]{0,127}$`)

// Vault stores and reads secrets. Scopes and keys match ignoring case.
type Vault struct {
	store   store.Queries
	keyFile string
}

// NewVault returns a vault whose key is in SLUICE_SECRET_KEY or else, unless
// keyFile is "", in that file, which the first Put makes. The key is read only
// when it is needed, so an installation without secrets needs none.
func NewVault(catalog store.Queries, keyFile string) *Vault { return &Vault{catalog, keyFile} }

// Put stores or replaces a secret. ownerID owns the scope if it is new.
func (v *Vault) Put(ctx context.Context, ownerID int64, ref option.SecretRef, value string) error {
	ref, err := normalize(ref)
	switch {
	case err != nil:
		return err
	case value == "":
		return fault.Userf("the value of secret %s is empty", path(ref))
	case len(value) > MaxValueBytes:
		return fault.Userf("the value of secret %s is longer than %d KiB", path(ref), MaxValueBytes>>10)
	case !utf8.ValidString(value):
		return fault.Userf("the value of secret %s is not UTF-8 text", path(ref))
	}
	key, err := v.sealingKey(ctx)
	if err != nil {
		return err
	}
	sealed := key.cipher.Seal(nil, nil, []byte(value), []byte(path(ref)))
	return v.store.PutSecret(ctx, ownerID, ref.Scope, ref.Key, store.SealedValue{SealedBy: key.fingerprint, Sealed: sealed})
}

// CheckKey lets a process find out at its start that the key in its environment
// is malformed, or not that of the stored secrets.
func (v *Vault) CheckKey(ctx context.Context) error {
	if os.Getenv(KeyVariable) == "" {
		return nil
	}
	_, err := v.sealingKey(ctx)
	return err
}

// sealingKey returns the key for a new value, which must be that of the values
// stored already: no process could read them all otherwise.
func (v *Vault) sealingKey(ctx context.Context) (key, error) {
	sealers, err := v.store.SecretSealers(ctx)
	if err != nil {
		return key{}, err
	}
	if len(sealers) == 0 {
		if err := ensureKeyFile(v.keyFile); err != nil {
			return key{}, err
		}
	}
	k, err := loadKey(v.keyFile)
	if err == nil && len(sealers) > 0 && !slices.Contains(sealers, k.fingerprint) {
		err = k.mismatch()
	}
	return k, err
}

// List describes every secret, without its value.
func (v *Vault) List(ctx context.Context) ([]store.Secret, error) { return v.store.Secrets(ctx) }

// Delete removes a secret. It needs no key.
func (v *Vault) Delete(ctx context.Context, ref option.SecretRef) error {
	ref, err := normalize(ref)
	if err != nil {
		return err
	}
	return v.store.DeleteSecret(ctx, ref.Scope, ref.Key)
}

// Resolve returns the options with the secrets' values filled in, and a
// Redactor for those values.
func (v *Vault) Resolve(ctx context.Context, checked option.Checked) (option.Values, Redactor, error) {
	values := option.Values{}
	maps.Copy(values, checked.Values)
	var hidden []string
	for _, name := range slices.Sorted(maps.Keys(checked.Secrets)) {
		value, err := v.read(ctx, checked.Secrets[name])
		if err != nil {
			return nil, Redactor{}, err
		}
		values[name] = value
		hidden = append(hidden, value)
	}
	return values, NewRedactor(hidden...), nil
}

func (v *Vault) read(ctx context.Context, ref option.SecretRef) (string, error) {
	ref, err := normalize(ref)
	if err != nil {
		return "", err
	}
	stored, err := v.store.SealedSecret(ctx, ref.Scope, ref.Key)
	if errors.Is(err, store.ErrNotFound) {
		return "", fault.Userf("%w: store it with `sluice secret put %s %s`", err, ref.Scope, ref.Key)
	}
	if err != nil {
		return "", err
	}
	key, err := loadKey(v.keyFile)
	if err == nil && key.fingerprint != stored.SealedBy {
		err = key.mismatch()
	}
	if err != nil {
		return "", fault.Userf("read secret %s: %w", path(ref), err)
	}
	value, err := key.cipher.Open(nil, nil, stored.Sealed, []byte(path(ref)))
	if err != nil {
		return "", fault.Userf("read secret %s: its stored form has been altered: put it again", path(ref))
	}
	return string(value), nil
}

func normalize(ref option.SecretRef) (option.SecretRef, error) {
	ref = option.SecretRef{Scope: strings.ToLower(ref.Scope), Key: strings.ToLower(ref.Key)}
	for _, name := range []string{ref.Scope, ref.Key} {
		if !validName.MatchString(name) {
			return ref, fault.Userf("%.140q cannot name a secret or its scope: use up to 128 letters, digits and _ . @ -, and start with none of . @ -", name)
		}
	}
	return ref, nil
}

// path is unambiguous, since no name holds a slash.
func path(ref option.SecretRef) string { return ref.Scope + "/" + ref.Key }

package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/internal/fault"
)

// KeyVariable is the environment variable that holds the encryption key.
const KeyVariable = "SLUICE_SECRET_KEY"

const (
	keyBytes    = 32
	howToMakeIt = "make one with `openssl rand -base64 32`"
	ifLost      = "if it is lost, delete the secrets with `sluice secret delete` and put them again"
)

type key struct {
	cipher cipher.AEAD
	// fingerprint tells a wrong key from a damaged value.
	fingerprint string
	origin      string
}

func (k key) mismatch() error {
	return fault.Userf("the key in %s is not the one that encrypted the stored secrets: restore that key or, %s", k.origin, ifLost)
}

func loadKey(file string) (key, error) {
	if text := os.Getenv(KeyVariable); text != "" {
		return parseKey(KeyVariable, text)
	}
	if file == "" {
		return key{}, fault.Userf("secrets need a key: set %s to the same value for `sluice serve` and every worker; %s", KeyVariable, howToMakeIt)
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return key{}, fault.Userf("the secrets' key is missing: restore %s or set %s; %s", file, KeyVariable, ifLost)
	}
	if err != nil {
		return key{}, fmt.Errorf("read the secrets' key: %w", err)
	}
	return parseKey(file, string(text))
}

func parseKey(origin, text string) (key, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != keyBytes {
		return key{}, fault.Userf("%s must hold %d bytes in base64: %s", origin, keyBytes, howToMakeIt)
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return key{}, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	sum := sha256.Sum256(raw)
	return key{gcm, hex.EncodeToString(sum[:8]), origin}, err
}

// ensureKeyFile makes the key file if it is the key's source and is missing.
func ensureKeyFile(file string) error {
	if file == "" || os.Getenv(KeyVariable) != "" {
		return nil
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".unfinished-") // with mode 0600
	if err != nil {
		return fmt.Errorf("make the secrets' key: %w", err)
	}
	defer os.Remove(draft.Name())
	raw := make([]byte, keyBytes)
	rand.Read(raw)
	_, err = fmt.Fprintln(draft, base64.StdEncoding.EncodeToString(raw))
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		// Unlike a rename, a link never replaces a key that is there already.
		err = os.Link(draft.Name(), file)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("make the secrets' key: %w", err)
	}
	return nil
}

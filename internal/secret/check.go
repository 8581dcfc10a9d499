package secret

import (
	"context"
	"os"
)

// CheckKey lets a process find out at its start that the key in its environment
// is malformed, or not that of the stored secrets.
func (v *Vault) CheckKey(ctx context.Context) error {
	if os.Getenv(KeyVariable) == "" {
		return nil
	}
	_, err := v.sealingKey(ctx)
	return err
}

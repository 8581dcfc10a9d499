package option

import (
	"sluice/internal/fault"
	"sluice/internal/sqltoken"
)

// SecretRef names a stored secret: secret('scope', 'key').
type SecretRef struct {
	Scope string
	Key   string
}

// ReadSecret reads secret('scope', 'key'), or fails the cursor.
func ReadSecret(c *sqltoken.Cursor) SecretRef {
	var secret SecretRef
	c.Expect("secret (")
	secret.Scope = c.Text("the secret's scope")
	c.Expect(",")
	secret.Key = c.Text("the secret's key")
	c.Expect(")")
	return secret
}

// RefuseSecrets refuses a secret in any of the named options, whose values a check
// must see or a recipient would.
func (c Checked) RefuseSecrets(names ...string) error {
	for _, name := range names {
		if _, secret := c.Secrets[name]; secret {
			return fault.Userf("option %s cannot be a secret: write its value", name)
		}
	}
	return nil
}

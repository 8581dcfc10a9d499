package option

import "sluice/internal/sqltoken"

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

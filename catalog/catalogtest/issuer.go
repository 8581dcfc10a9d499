package catalogtest

import (
	"crypto/ed25519"
	"net/http/httptest"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"sluice/catalog"
	"sluice/internal/access"
)

// Issuer is an OIDC provider on loopback.
type Issuer struct {
	URL string
	key ed25519.PrivateKey
}

// NewIssuer starts one with a key of its own.
func NewIssuer(t testing.TB) Issuer {
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	provider := &oidctest.Server{Algorithms: []string{oidc.EdDSA}, PublicKeys: []oidctest.PublicKey{{PublicKey: public, KeyID: "k", Algorithm: oidc.EdDSA}}}
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	return Issuer{server.URL, private}
}

// Trust is for Start. The audience is "sluice".
func (i Issuer) Trust(c *catalog.Config) { c.OIDC = access.OIDC{Issuer: i.URL, Audience: "sluice"} }

// Sign makes a token of claims in JSON.
func (i Issuer) Sign(claims string) string {
	return oidctest.SignIDToken(i.key, "k", oidc.EdDSA, claims)
}

package dispatch

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"sluice/internal/stacktest"
	"sluice/internal/stacktest/testcert"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// behindTLS puts a TLS endpoint in front of a server, and returns its address. It
// lets in those who show a certificate, or the API key "key".
func behindTLS(t *testing.T, server string, config *tls.Config) string {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server})
	relay.Transport = transport
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 && r.Header.Get("Authorization") != "Bearer key" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		relay.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS = true, config
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

func TestServer_DialsWithMutualTLSOrAnAPIKey(t *testing.T) {
	certificate := testcert.New(t)
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	for path, text := range map[string]string{cert: certificate.PEM, key: certificate.KeyPEM} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config := certificate.Server.Clone()
	config.NextProtos, config.ClientAuth = []string{"h2"}, tls.RequestClientCert
	plain := stacktest.Temporal(t)
	secure := behindTLS(t, plain, config)

	for name, c := range map[string]struct {
		Server
		connects bool
	}{
		"with a client certificate":      {Server{Address: secure, CAFile: cert, CertFile: cert, KeyFile: key}, true},
		"with an API key":                {Server{Address: secure, CAFile: cert, APIKey: "key"}, true},
		"with a wrong one":               {Server{Address: secure, CAFile: cert, APIKey: "other"}, false},
		"with neither":                   {Server{Address: secure, CAFile: cert}, false},
		"to a server that is unknown":    {Server{Address: secure, CertFile: cert, KeyFile: key}, false},
		"an API key never goes in clear": {Server{Address: plain, APIKey: "key"}, false},
	} {
		temporal, err := c.Dial(t.Context())
		if err == nil {
			temporal.Close()
		}
		if (err == nil) != c.connects {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package dispatch

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"sluice/internal/stacktest"
	"sluice/internal/stacktest/testcert"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// behindTLS puts a TLS endpoint in front of a server, and returns its address.
func behindTLS(t *testing.T, server string, config *tls.Config) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // ends when either side does
		to.Close()
	}
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := net.Dial("tcp", server); err == nil {
				go relay(inner, outer)
				go relay(outer, inner)
			}
		}
	}()
	return listener.Addr().String()
}

func TestServer_DialsWithMutualTLS(t *testing.T) {
	certificate := testcert.New(t)
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	for path, text := range map[string]string{cert: certificate.PEM, key: certificate.KeyPEM} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config := certificate.Server.Clone()
	config.NextProtos, config.ClientAuth = []string{"h2"}, tls.RequireAnyClientCert
	plain := stacktest.Temporal(t)
	secure := behindTLS(t, plain, config)

	for name, c := range map[string]struct {
		Server
		connects bool
	}{
		"with a client certificate":      {Server{Address: secure, CAFile: cert, CertFile: cert, KeyFile: key, APIKey: "key"}, true},
		"without one":                    {Server{Address: secure, CAFile: cert}, false},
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

package postgres_test

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/source/postgres"
)

func TestConnection_RefusesWithoutShowingThePassword(t *testing.T) {
	for _, connection := range []string{
		"host=127.0.0.1 password=hunter2",
		"postgres://me:hunter2@/db",
		"postgres://me:hunter2@%2Fno%2Fsuch%2Ffolder/db",
		"postgres://me:1/hunter2@127.0.0.1/db",
		"postgres://me:x@localhost/hunter2@127.0.0.1/db",
		"postgres://me:hunter2%@127.0.0.1/db",
		"postgres://127.0.0.1/db?hunter2",
		"postgres://me:hunter2@127.0.0.1/db?host=/no/such/folder",
		"postgres://me:hunter2@127.0.0.1/db?passfile=/no/such/file",
		"postgres://me:hunter2@127.0.0.1/db?service=a",
		"postgres://me:hunter2@127.0.0.1/db?sslkey=/no/such/file",
	} {
		err := postgres.Kind.Check(option.Checked{Values: option.Values{"connection": connection}}, false)
		if fault.ClassOf(err) != fault.User || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", connection, err)
		}
	}
}

func TestConnection_Addresses(t *testing.T) {
	for connection, want := range map[string]string{
		"postgres://me:x@db.example.com/shop": "db.example.com:5432",
		"postgresql://me@[::1]:6000":          "[::1]:6000",
		"":                                    "",
	} {
		if got := postgres.Kind.Addresses(option.Checked{Values: option.Values{"connection": connection}}); strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", connection, got, want)
		}
	}
}

func TestConnection_TakesNothingFromTheWorker(t *testing.T) {
	f := newFixture(t, byCursor, "CREATE TABLE t AS SELECT 1 AS at")
	u, err := url.Parse(f.url)
	f.must(err)
	password, _ := u.User.Password()
	passfile := filepath.Join(t.TempDir(), "pgpass")
	f.must(os.WriteFile(passfile, []byte("*:*:*:*:"+password+"\n"), 0o600))
	for name, value := range map[string]string{
		"PGPASSWORD": password, "PGPASSFILE": passfile, "PGOPTIONS": "-c search_path=elsewhere",
		"PGSSLROOTCERT": "/no/such/file", "PGSSLMODE": "verify-full",
	} {
		t.Setenv(name, value)
	}
	u.RawQuery = ""
	f.options["connection"] = u.String()
	f.want(f.run(`"at"`), "1")
	u.User = url.User(u.User.Username())
	f.options["connection"] = u.String()
	f.wantFailure(fault.User, "password authentication failed")
}

func TestConnection_VerifiesTheServer(t *testing.T) {
	f := newFixture(t, byCursor, "CREATE TABLE t AS SELECT 1 AS at")
	u, err := url.Parse(f.url)
	f.must(err)
	u.RawQuery = "sslmode=verify-full"
	f.options["connection"] = u.String()
	f.wantFailure(fault.User, "add ?sslmode=disable")

	var authority string
	u.Host, authority = frontWithTLS(t, u.Host)
	u.RawQuery += "&channel_binding=disable"
	f.options["connection"] = u.String()
	f.wantFailure(fault.User, "certificate authority as sslRootCert")
	f.options["sslRootCert"] = authority
	f.want(f.run(`"at"`), "1")
}

// frontWithTLS serves a PostgreSQL server over TLS, at the returned address and
// with the returned certificate.
func frontWithTLS(t *testing.T, server string) (address, certificate string) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) { // a failure here fails the client's connection
		defer client.Close()
		_, _ = io.CopyN(io.Discard, client, 8)
		_, _ = client.Write([]byte("S"))
		secure := tls.Server(client, &tls.Config{Certificates: lender.TLS.Certificates})
		if backend, err := net.Dial("tcp", server); err == nil {
			defer backend.Close()
			go func() { _, _ = io.Copy(secure, backend) }()
			_, _ = io.Copy(backend, secure)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
}

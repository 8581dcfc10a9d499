package main

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"sluice/internal/localstack"
	"sluice/internal/stacktest"
)

const (
	siteKey   = "dGhpcyBrZXkgaXMgb25seSBmb3IgdGhlIHRlc3RzISE="
	siteToken = "sluice_only-for-the-tests-0123456789abcdefghijklmnop"
)

// site is the production shape, with a database, a Temporal and a folder of its own.
type site struct {
	shell
	database, warehouse string
	temporalServer      *localstack.Temporal
	// url is the service's, once it runs.
	url string
}

func (s shell) newSite() *site {
	temporal, err := localstack.StartTemporal(s.Context(), localstack.TemporalConfig{Dir: s.TempDir(), InMemory: true})
	s.must(err)
	s.Cleanup(temporal.Stop)
	database, warehouse := stacktest.Postgres(s), s.TempDir()
	return &site{database: database, warehouse: warehouse, temporalServer: temporal, shell: s.with(
		"SLUICE_DATABASE_URL="+database, "SLUICE_WAREHOUSE="+warehouse, "TEMPORAL_ADDRESS="+temporal.Address,
		"SLUICE_SECRET_KEY="+siteKey, "SLUICE_ADMIN_TOKEN="+siteToken, "SLUICE_SCRATCH_DIR="+s.TempDir(),
	)}
}

// serve starts the service, and points the site's commands at it.
func (s *site) serve() *process {
	service := s.server("serve", "--listen", "127.0.0.1:0", "--listen-postgres", "127.0.0.1:0")
	s.url = "http://" + regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(service.output())[1]
	s.shell = s.with("SLUICE_URL="+s.url, "SLUICE_TOKEN="+siteToken)
	return service
}

func (s *site) worker() *process {
	return s.server("worker", "--scratch-dir", s.TempDir())
}

// inCatalog runs statements in the catalog database, and returns the last one's first value.
func (s *site) inCatalog(sql string) (value string) {
	s.Helper()
	conn, err := pgx.Connect(s.Context(), s.database)
	s.must(err)
	defer conn.Close(s.Context())
	results, err := conn.PgConn().Exec(s.Context(), sql).ReadAll()
	s.must(err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		value = string(rows[0][0])
	}
	return value
}

// postgresTool runs a program that came with the server on the catalog database.
func (s *site) postgresTool(name string, args ...string) string {
	s.Helper()
	folder := s.inCatalog(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`)
	output, err := exec.Command(filepath.Join(folder, name), append(args, "--dbname", s.database)...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

// get returns the status and the body, with a space between.
func (s shell) get(url, token string) string {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, url, nil)
	s.must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return response.Status[:4] + strings.TrimSpace(string(body))
}

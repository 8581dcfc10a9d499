package localstack

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
)

func query(t *testing.T, url, sql string) (result string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func TestPostgres_KeepsItsDataThroughEveryEnd(t *testing.T) {
	t.Parallel()
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	dir := filepath.Join(private, strings.Repeat("a long name ", 15), "postgres")
	// What an interrupted first start leaves.
	must(t, os.MkdirAll(filepath.Join(dir, "data.unfinished", "base"), 0o700))
	start := func() (*Postgres, string) {
		server, err := StartPostgres(t.Context(), PostgresConfig{Dir: dir})
		must(t, err)
		t.Cleanup(server.Stop)
		return server, server.URL("postgres")
	}

	server, url := start()
	if got := query(t, url, "CREATE TABLE ends (how text); SELECT current_setting('wal_level') || current_setting('fsync')"); got != "logicalon" {
		t.Errorf("wal_level and fsync are %q", got)
	}
	if _, err := pgx.Connect(t.Context(), strings.Replace(url, server.password, "wrong", 1)); err == nil {
		t.Error("a wrong password was accepted")
	}
	query(t, url, "INSERT INTO ends VALUES ('stopped') RETURNING 1")
	server.Stop()

	first := url
	if server, url = start(); url != first {
		t.Error("the server's URL has changed")
	}
	query(t, url, "INSERT INTO ends VALUES ('killed') RETURNING 1")
	busy, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer busy.Close(t.Context())
	server.stop(syscall.SIGKILL)
	// The stale file names a live process, as it may after a reboot.
	must(t, os.WriteFile(filepath.Join(dir, "data", "postmaster.pid"), fmt.Appendf(nil, "%d\nready\n", os.Getpid()), 0o600))

	_, url = start()
	if got := query(t, url, "SELECT string_agg(how, ' ') FROM ends"); got != "stopped killed" {
		t.Errorf("got %q", got)
	}
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the user's folder is now %v, %v", info.Mode(), err)
	}
}

func TestTemporal_KeepsWorkflowsAndServesItsUI(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start := func() (*Temporal, client.Client) {
		server, err := StartTemporal(t.Context(), TemporalConfig{Dir: dir})
		must(t, err)
		t.Cleanup(server.Stop)
		temporal, err := client.Dial(client.Options{HostPort: server.Address})
		must(t, err)
		t.Cleanup(temporal.Close)
		return server, temporal
	}
	server, temporal := start()
	_, err := temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "kept", TaskQueue: "queue"}, "Anything")
	must(t, err)
	eventually(t, func() bool {
		page, err := http.Get(server.UI)
		return err == nil && page.Body.Close() == nil && page.StatusCode == http.StatusOK
	})
	server.Stop()

	_, temporal = start()
	_, err = temporal.DescribeWorkflow(t.Context(), "kept", "")
	must(t, err)
}

func TestServers_EndWhenTheirParentIsKilled(t *testing.T) {
	t.Parallel()
	parent, line := startRole(t, "servers", t.TempDir())
	addresses := strings.Fields(line)
	if len(addresses) != 2 || !listening(addresses[0]) || !listening(addresses[1]) {
		t.Fatalf("the servers at %q are not up", line)
	}
	must(t, parent.Process.Kill())
	eventually(t, func() bool { return !listening(addresses[0]) && !listening(addresses[1]) })
}

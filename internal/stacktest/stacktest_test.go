package stacktest

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
)

func TestMain(m *testing.M) { Main(m) }

func TestPostgres_GivesEachCallerAnEmptyDatabase(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), Postgres(t))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		if _, err := conn.Exec(t.Context(), "CREATE TABLE mine ()"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTemporal_AcceptsAWorkflowAtOnce(t *testing.T) {
	temporal, err := client.Dial(client.Options{HostPort: Temporal(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer temporal.Close()
	if _, err := temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: "queue"}, "Anything"); err != nil {
		t.Fatal(err)
	}
}

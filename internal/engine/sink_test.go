package engine_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"sluice/internal/store"
)

func TestSink_QuarantinesBrokenAndLateInput(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t), httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	w.putSecret("hook", server.URL)
	w.write("p.sql", `
		CREATE SINK hook TYPE webhook OPTIONS (url => secret('test', 'hook'));
		CREATE FLOW notify AS INSERT INTO hook BY NAME SELECT DISTINCT id, t
		FROM STREAM read_files('in', format => 'csv', schema => 'id INT, t TIMESTAMP') WATERMARK t DELAY OF INTERVAL 1 MINUTE;`)
	w.write("in/1.csv", "id,t\n1,2020-01-02 00:00:00\n2\n")
	w.ok(w.run("", store.Run{}))
	w.write("in/2.csv", "id,t\n3,2020-01-01 00:00:00\n")
	w.ok(w.run("", store.Run{}))
	w.expect("SELECT left(reason, 4), left(record, 7) FROM quarantine('c.s.hook') ORDER BY ALL", "late | {\"id\":3\nthe  | 2\n")
}

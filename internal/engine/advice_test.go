package engine_test

import (
	"testing"

	"sluice/internal/engine"
	"sluice/internal/store"
)

func TestDeploy_RefusalRepeatsTheSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("in/a.csv", "x\n1\n")
	w.write("p.sql", "CREATE STREAMING TABLE t AS SELECT x FROM STREAM read_files('in', format => 'csv')")
	w.ok(w.run("", store.Run{}))
	w.write("p.sql", "CREATE STREAMING TABLE t AS SELECT '${note}' AS x FROM STREAM read_files('in', format => 'csv')")
	settings := map[string]string{"note": "a b"}
	const rebuild = "sluice run DIR --set 'note=a b' --full-refresh=s.t"

	_, err := w.deploy("", engine.DeployRequest{Settings: settings})
	w.expectError(err, rebuild+" && sluice deploy DIR --set 'note=a b'")
	_, err = w.deploy("", engine.DeployRequest{ForRun: true, Overrides: settings})
	w.expectError(err, rebuild)
}

func TestDeploy_SaysWhereTheEventLogCanBeRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", "CREATE MATERIALIZED VIEW v AS SELECT * FROM event_log(TABLE(t))")
	_, err := w.deploy("", engine.DeployRequest{})
	w.expectError(err, "p.sql:1", "a pipeline cannot read event_log()", "sluice sql")
}

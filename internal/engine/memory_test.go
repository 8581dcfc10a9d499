package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/store"
)

func TestPipelineOutOfMemoryFailsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Memory.ProcessBytes = 1000 << 20
	w.write("steady/pipeline.yml", "name: steady\ncatalog: c\nschema: s\n")
	w.write("steady/a.sql", fmt.Sprintf("CREATE STREAMING TABLE ids AS SELECT id FROM STREAM read_files('%s/in', format => 'csv')", w.dir))
	w.write("greedy/pipeline.yml", "name: greedy\ncatalog: c\nschema: s\n")
	w.write("greedy/a.sql", "CREATE MATERIALIZED VIEW lists AS SELECT collect_list(repeat('x', 1000) || id) AS texts FROM range(10000000)")
	ids := func() (string, error) { return w.query("FROM ids") }
	w.write("in/1.csv", "id\n1\n")
	w.stream("steady")
	w.eventually("1\n", ids)

	err := w.run("greedy", store.Run{})
	if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), "300.0 MiB") || strings.Count(err.Error(), "--worker-memory-mib") != 1 {
		t.Errorf("got %v; want the user's error, with the share and what to do", err)
	}
	w.write("in/2.csv", "id\n2\n")
	w.eventually("1\n2\n", ids)
}

func TestRunWithNothingNewCommitsToNoneOfManyTables(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	sql := fmt.Sprintf("CREATE STREAMING TABLE t0 AS SELECT id FROM STREAM read_files('%s/in', format => 'csv');\n", w.dir)
	for i := 1; i < 50; i++ {
		sql += fmt.Sprintf("CREATE STREAMING TABLE t%d AS SELECT id FROM STREAM t%d;\n", i, i/2)
	}
	w.write("a.sql", sql)
	w.write("in/1.csv", "id\n1\n")
	var versions [2]string
	for i := range versions {
		w.ok(w.run(".", store.Run{}))
		for _, dataset := range must(w.Store.PipelineDatasets(t.Context(), w.lastRun.PipelineID))(t) {
			state := must(w.Store.Publishable(t.Context(), dataset.ID))(t)
			versions[i] += fmt.Sprintf("%d row, version %d, Delta commit %d\n", must(w.Store.Table(t.Context(), dataset.TableID))(t).Rows, state.Version, state.Log.Number)
		}
	}
	if want := strings.Repeat("1 row, version 1, Delta commit 0\n", 50); versions != [2]string{want, want} {
		t.Errorf("after the first run:\n%safter the second:\n%s", versions[0], versions[1])
	}
}

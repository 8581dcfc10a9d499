package engine_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sluice/internal/access"
	"sluice/internal/engine"
	"sluice/internal/store"
)

func (w *world) asAdmin(change func(*access.Judge) error) {
	w.t.Helper()
	w.ok(w.Access.Change(w.t.Context(), admin, change))
}

func (w *world) grant(privilege access.Privilege, object store.Ref) {
	w.t.Helper()
	w.asAdmin(func(j *access.Judge) error {
		return j.Grant(w.t.Context(), []string{string(privilege)}, object, "engineer")
	})
}

// newEngineer adds a user with no grants, and the folder of a pipeline for them.
func newEngineer(w *world) (deploy func(sql string) error) {
	user := must(w.Store.AddPrincipal(w.t.Context(), "engineer", store.User))(w.t)
	w.write("mine/pipeline.yml", "name: mine\ncatalog: c\nschema: mine\n")
	return func(sql string) error {
		w.write("mine/p.sql", sql)
		_, err := w.deploy("mine", engine.DeployRequest{Deployer: user.ID})
		return err
	}
}

func TestPipeline_CanDoOnlyWhatItsOwnerCan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", `CREATE OR REFRESH MATERIALIZED VIEW pay AS SELECT 7 AS amount`)
	w.write("data/a.csv", "x\n1\n")
	w.putSecret("db", "postgres://nobody@127.0.0.1/none")
	w.ok(w.run("", store.Run{}))
	deploy := newEngineer(w)
	const view = "CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT * FROM "

	w.expectError(deploy(view+"range(1)"), "c")
	w.grant(access.Create, store.CatalogClass.Named("c"))
	w.ok(deploy(view + "range(1)"))

	warehouse := w.Lake.Location(must(w.Store.Table(t.Context(), must(w.Store.Dataset(t.Context(), "c.s.pay"))(t).TableID))(t))
	w.grant(access.ReadFiles, must(access.Location(filepath.Dir(w.ScratchDir)))(t))
	for sql, want := range map[string]string{
		view + "s.pay":                                                                              "not found",
		view + "read_files('../data')":                                                              "READ FILES",
		view + "read_files('" + warehouse + "')":                                                    "permission denied",
		view + "read_files('/etc/hostname')":                                                        "READ FILES",
		"CREATE OR REFRESH MATERIALIZED VIEW s.pay AS SELECT 0 AS amount":                           "c.s.pay",
		view + "read_postgres(connection => secret('test', 'db'), table => 't')":                    "test",
		view + "read_kafka(bootstrapServers => '127.0.0.1:1', subscribe => 't')":                    "CONNECT",
		"CREATE SINK hook TYPE webhook OPTIONS (url => 'http://127.0.0.1:1/');" + view + "range(1)": "CONNECT",
	} {
		if got, ok := failsWith(deploy(sql), want); !ok {
			t.Errorf("%s: got %s; want an error with %q", sql, got, want)
		}
	}

	w.grant(access.Select, store.DatasetClass.Named("c.s.pay"))
	w.grant(access.ReadFiles, must(access.Location(filepath.Join(w.dir, "data")))(t))
	w.ok(deploy("CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT amount + x AS total FROM s.pay, read_files('../data')"))
	w.ok(w.run("mine", store.Run{}))
	w.expect("FROM mine.v", "8\n")

	// It runs as its owner whoever starts it.
	w.asAdmin(func(j *access.Judge) error {
		return j.Revoke(t.Context(), []string{"SELECT"}, store.DatasetClass.Named("c.s.pay"), "engineer")
	})
	w.expectError(w.run("mine", store.Run{}), "c.s.pay", "not found")
}

func TestStream_LosesARevokedSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	deploy := newEngineer(w)
	w.grant(access.Create, store.Metastore)
	location := func(folder string) store.Ref { return must(access.Location(filepath.Join(w.dir, folder)))(t) }
	for _, folder := range []string{"kept", "lost"} {
		w.write(folder+"/a.csv", "x\n1\n")
		w.grant(access.ReadFiles, location(folder))
	}
	w.ok(deploy(`
		CREATE STREAMING TABLE kept AS SELECT x FROM STREAM read_files('../kept', format => 'csv');
		CREATE STREAMING TABLE lost AS SELECT x FROM STREAM read_files('../lost', format => 'csv')`))
	w.stream("mine")
	counts := func() (string, error) {
		return w.query("SELECT (SELECT count(*) FROM mine.kept), (SELECT count(*) FROM mine.lost)")
	}
	w.eventually("1 | 1\n", counts)

	w.asAdmin(func(j *access.Judge) error {
		return j.Revoke(t.Context(), []string{string(access.ReadFiles)}, location("lost"), "engineer")
	})
	w.eventually("true", func() (string, error) { return strconv.FormatBool(strings.Contains(w.progress(), "lost failed")), nil })
	w.write("lost/b.csv", "x\n2\n")
	w.write("kept/b.csv", "x\n2\n")
	w.eventually("2 | 1\n", counts)
}

func TestStream_TakesItsNewOwnersRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	newEngineer(w)
	w.grant(access.Create, store.Metastore)
	w.grant(access.ReadFiles, must(access.Location(filepath.Join(w.dir, "kept")))(t))
	w.write("kept/a.csv", "x\n1\n")
	w.write("lost/a.csv", "x\n1\n")
	w.write("mine/p.sql", `
		CREATE STREAMING TABLE kept AS SELECT x FROM STREAM read_files('../kept', format => 'csv');
		CREATE STREAMING TABLE lost AS SELECT x FROM STREAM read_files('../lost', format => 'csv')`)
	w.stream("mine")
	counts := func() (string, error) {
		return w.query("SELECT (SELECT count(*) FROM mine.kept), (SELECT count(*) FROM mine.lost)")
	}
	w.eventually("1 | 1\n", counts)

	w.asAdmin(func(j *access.Judge) error {
		return j.SetOwner(t.Context(), store.PipelineClass.Named("mine"), "engineer")
	})
	w.eventually("true", func() (string, error) { return strconv.FormatBool(strings.Contains(w.progress(), "lost failed")), nil })
	w.write("lost/b.csv", "x\n2\n")
	w.write("kept/b.csv", "x\n2\n")
	w.eventually("2 | 1\n", counts)
}

func TestGrant_ReachesAViewWithADotInItsName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", `FOR EACH ROW OF (SELECT 'St. Ives' AS town) DO CREATE VIEW v_${town} AS SELECT 7 AS x; END FOR`)
	w.ok(w.run("", store.Run{}))
	deploy := newEngineer(w)
	w.grant(access.Create, store.CatalogClass.Named("c"))
	const reader = "CREATE MATERIALIZED VIEW v AS SELECT x FROM s.`v_st. ives`"
	w.expectError(deploy(reader), "not found")
	w.grant(access.Select, must(access.Identify("", "c.s.v_St. Ives"))(t))
	w.ok(deploy(reader))
	w.ok(w.run("mine", store.Run{}))
	w.expect("FROM mine.v", "7\n")
}

func TestPipeline_ReadsThroughFiltersAndMasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", `
		CREATE FUNCTION last_two(code STRING) RETURNS STRING RETURN if(current_user() = 'admin', code, right(code, 2));
		CREATE FUNCTION public_only(level INT) RETURN level = 0 OR is_account_group_member('auditors') OR current_user() = 'admin';
		CREATE OR REFRESH MATERIALIZED VIEW codes (code STRING MASK last_two, level BIGINT) WITH ROW FILTER public_only ON (level)
		AS SELECT * FROM VALUES ('open12', 0), ('shut34', 1) AS t(code, level)`)
	w.ok(w.run("", store.Run{}))
	w.expect("SELECT code FROM codes", "open12\nshut34\n")
	deploy := newEngineer(w)
	w.grant(access.Create, store.CatalogClass.Named("c"))
	w.grant(access.Select, store.DatasetClass.Named("c.s.codes"))

	w.ok(deploy("CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT code FROM s.codes"))
	w.ok(w.run("mine", store.Run{}))
	w.expect("FROM mine.v", "12\n")

	w.expectError(deploy("CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM s.codes"), "cannot be streamed")
	w.ok(deploy("CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT CAST(concat('x', code) AS INT) AS code FROM s.codes"))
	err := w.run("mine", store.Run{})
	if w.expectError(err, "withheld"); strings.Contains(err.Error(), "open") || strings.Contains(err.Error(), "34") {
		t.Errorf("a hidden value shows in %v", err)
	}
}

func TestQuarantine_HidesALateRowOfAMaskedInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("p.sql", `
		CREATE FUNCTION blank(code STRING) RETURN '';
		CREATE STREAMING TABLE codes (code MASK blank)
		AS SELECT * FROM STREAM read_files('./in', format => 'csv', schema => 'code STRING, seen TIMESTAMP');
		CREATE TEMPORARY VIEW passed AS SELECT * FROM STREAM codes;
		CREATE STREAMING TABLE counts AS SELECT window.start AS since, count(*) AS n
		FROM STREAM passed WATERMARK seen DELAY OF INTERVAL 1 MINUTE GROUP BY window(seen, '1 minute')`)
	for name, row := range []string{"early,2025-01-01 12:00:00", "late,2025-01-01 10:00:00"} {
		w.write("in/"+strconv.Itoa(name)+".csv", "code,seen\n"+row+"\n")
		w.ok(w.run("", store.Run{}))
	}
	w.expect("SELECT count(*), count(record) FROM quarantine('c.s.counts')", "1 | 0\n")
}

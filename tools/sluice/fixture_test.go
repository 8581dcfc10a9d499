package main

import (
	"encoding/json"
	"fmt"
	"slices"

	"sluice/catalog/api"
	"sluice/internal/store"
)

const ordersSQL = `
CREATE OR REFRESH STREAMING TABLE orders (CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)
AS SELECT * FROM STREAM read_files('${landing}', format => 'csv', schema => 'id INT, amount INT', maxFilesPerTrigger => '${files}');

CREATE OR REFRESH MATERIALIZED VIEW totals AS SELECT count(*) AS n, sum(amount) AS amount FROM orders;
`

func shopFile(name string) string {
	return fmt.Sprintf("name: %s\ncatalog: %[1]s\nconfiguration: {landing: ./landing, files: 1000}\n", name)
}

// shop writes a pipeline whose folder, name and catalog are the same, with order 1 landed.
func (s shell) shop(name string) {
	s.write(name+"/pipeline.yml", shopFile(name))
	s.write(name+"/orders.sql", ordersSQL)
	s.order(name, 1, 10)
}

// order lands a file with one row.
func (s shell) order(shop string, id, amount int) {
	s.write(fmt.Sprintf("%s/landing/%04d.csv", shop, id), fmt.Sprintf("id,amount\n%d,%d\n", id, amount))
}

func totals(shop string) string { return "SELECT n, amount FROM " + shop + ".default.totals" }

// reaches waits until a shop's totals are as given.
func (s shell) reaches(shop, want string) {
	s.Helper()
	s.eventually(shop+" has the totals "+want, func() bool {
		p := s.spawn("", "sql", "--format", "csv", totals(shop)) // fails until the first load
		return p.wait() == 0 && p.stdout.String() == "n,amount\n"+want+"\n"
	})
}

func (s shell) putSecret(scope, key, value string) {
	s.Helper()
	if put := s.spawn(value, "secret", "put", scope, key); put.wait() != 0 {
		s.Fatal(put.output())
	}
}

// latest returns a pipeline's latest run, or the zero report.
func (s shell) latest(name string) api.RunReport {
	s.Helper()
	var status api.PipelineStatus
	s.must(json.Unmarshal([]byte(s.ok("status", name, "--json")), &status))
	if status.Latest == nil {
		return api.RunReport{}
	}
	return *status.Latest
}

func (s shell) becomes(name string, state store.RunState) {
	s.Helper()
	s.eventually(fmt.Sprint(name, " is ", state), func() bool { return s.latest(name).State == state })
}

// A backlog read slowly takes long enough to be disturbed.
const (
	backlog = 2000
	slowly  = "--set=files=1"
)

// landBacklog returns the totals that it leads to.
func (s shell) landBacklog(shop string) string {
	for id := 1; id <= backlog; id++ {
		s.order(shop, id, id)
	}
	return fmt.Sprintf("%d,%d", backlog, backlog*(backlog+1)/2)
}

// midLoad waits until part of the backlog is committed.
func (s shell) midLoad(shop string) {
	s.Helper()
	s.eventually(shop+" is loading", func() bool {
		run := s.latest(shop)
		if run.State.Final() {
			s.Fatalf("the run was %s before it could be disturbed: %s", run.State, run.Error)
		}
		return slices.ContainsFunc(run.Flows, func(f store.FlowProgress) bool { return f.Written > 0 })
	})
}

// Package catalogtest gives tests a real catalog service, and puts tables and
// views into it without running a pipeline. A package that uses it calls Main from
// its TestMain.
package catalogtest

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"sluice/catalog"
	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/catalog/query"
	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/stacktest"
	"sluice/internal/store"
	"sluice/workflows/dispatch"
)

// Main runs a package's tests, or a query process if it was started as one.
func Main(m *testing.M) {
	query.RunChildIfAsked()
	stacktest.Main(m)
}

// Pipeline makes every dataset of a Stack. The administrator owns it.
const Pipeline = "loader"

// Stack is a running catalog service.
type Stack struct {
	catalog.Config
	Service *catalog.Service
	URL     string
	Admin   *client.Client
	// DB is a DuckDB of the test's own.
	DB *sql.DB
	// DatabaseURL is the catalog database's.
	DatabaseURL string

	t        testing.TB
	pipeline store.Pipeline
}

// Start starts a service on a new database, with a configuration that adjust may change.
func Start(t testing.TB, adjust ...func(*catalog.Config)) *Stack {
	t.Helper()
	ctx, s, warehouse := t.Context(), &Stack{t: t}, t.TempDir()
	var err error
	s.DatabaseURL = stacktest.Postgres(t)
	s.Store, err = store.Open(ctx, s.DatabaseURL)
	s.Must(err)
	t.Cleanup(s.Store.Close)
	s.CacheDir, s.AdminToken = t.TempDir(), access.NewToken()
	s.Dispatcher = &dispatch.Dispatcher{Store: s.Store, Transient: true}
	s.Lake, err = lake.Open(ctx, s.Store, lake.Config{Warehouse: warehouse, CacheDir: s.CacheDir})
	s.Must(err)
	s.Access, err = access.New(ctx, s.Store, warehouse, s.CacheDir)
	s.Must(err)
	for _, change := range adjust {
		change(&s.Config)
	}
	s.Service, err = catalog.New(ctx, s.Config)
	s.Must(err)
	server := httptest.NewServer(s.Service.Handler())
	s.URL, s.Admin = server.URL, client.New(server.URL, s.AdminToken)
	s.DB, err = duck.Open(ctx, duck.Config{})
	s.Must(err)
	t.Cleanup(func() { s.Service.Close(); server.Close(); s.DB.Close(); s.Lake.Close() })
	s.pipeline, err = s.Store.Deploy(ctx, store.Deployment{Name: Pipeline, OwnerID: store.AdminID, Bundle: json.RawMessage("{}")})
	s.Must(err)
	return s
}

// Must ends the test on an error.
func (s *Stack) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Token adds a user to the service and to some groups, and returns their token.
func (s *Stack) Token(user string, groups ...string) string {
	s.t.Helper()
	token, err := s.Admin.AddUser(s.t.Context(), api.NewUser{Name: user})
	s.Must(err)
	for _, group := range groups {
		s.Must(s.Admin.AddMembers(s.t.Context(), group, user))
	}
	return token.Secret
}

// User is like Token, and returns the user's client.
func (s *Stack) User(user string, groups ...string) *client.Client {
	s.t.Helper()
	return client.New(s.URL, s.Token(user, groups...))
}

// Declare makes a dataset with no columns, or describes one anew.
func (s *Stack) Declare(declared store.DeclaredDataset) store.Dataset {
	s.t.Helper()
	s.Must(s.Store.DeclareDatasets(s.t.Context(), s.pipeline.Object, []store.DeclaredDataset{declared}))
	dataset, err := s.Store.Dataset(s.t.Context(), declared.Name)
	s.Must(err)
	return dataset
}

// Append adds a DuckDB query's rows to a table as one version, making it if need be.
func (s *Stack) Append(name, rows string) store.Table {
	s.t.Helper()
	dataset, err := s.Store.Dataset(s.t.Context(), name)
	if err != nil {
		dataset = s.Declare(store.DeclaredDataset{Name: name, Kind: store.StreamingTable})
	}
	table, err := s.Store.Table(s.t.Context(), dataset.TableID)
	s.Must(err)
	return s.AppendTo(table, rows)
}

// AppendTo is like Append for any generation or hidden table.
func (s *Stack) AppendTo(before store.Table, rows string) store.Table {
	s.t.Helper()
	after := before
	var err error
	after.Columns, err = duck.Describe(s.t.Context(), s.DB, rows)
	s.Must(err)
	files, err := s.Lake.Write(s.t.Context(), s.DB, after, rows)
	s.Must(err)
	after.Version++
	for _, file := range files {
		after.Rows += file.Rows
	}
	s.commit(store.Commit{Tables: []store.TableChange{{Before: before, After: after, Operation: store.AppendOperation, Added: files}}})
	return after
}

// View defines a view, whose columns are given as in Spark's CREATE TABLE.
func (s *Stack) View(name, columns, sql string, lineage ...store.Derivation) {
	s.t.Helper()
	parsed, err := schema.ParseColumns(columns)
	s.Must(err)
	s.commit(store.Commit{Views: []store.ViewChange{{Name: name, View: store.View{SQL: sql, Columns: parsed}, Lineage: lineage}}})
}

func (s *Stack) commit(commit store.Commit) {
	s.t.Helper()
	pipeline, err := s.Store.Pipeline(s.t.Context(), Pipeline)
	s.Must(err)
	lease, err := s.Store.AcquireLease(s.t.Context(), pipeline, "test")
	s.Must(err)
	defer lease.Release()
	commit.Deployment = pipeline.Version
	s.Must(s.Store.Commit(s.t.Context(), lease, commit))
}

// Run returns a statement's rows, one a line with " | " between the values, and
// then any error as "error: message".
func (s *Stack) Run(user *client.Client, sql string, parameters ...any) string {
	result, err := user.SQL(s.t.Context(), api.Statement{SQL: sql, Parameters: parameters})
	if err != nil {
		return "error: " + err.Error()
	}
	defer result.Close()
	var lines []string
	for row, err := range result.Rows() {
		var values []any
		if err == nil {
			values, err = query.Values(row)
		}
		if err != nil {
			return strings.Join(append(lines, "error: "+err.Error()), "\n")
		}
		cells := make([]string, len(values))
		for i, value := range values {
			switch value.(type) {
			case nil:
				cells[i] = "NULL"
			case bool:
				cells[i] = fmt.Sprint(value)
			default:
				cells[i] = fmt.Sprintf("%s", value)
			}
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return strings.Join(lines, "\n")
}

// Exec runs statements as the administrator, and ends the test if one fails.
func (s *Stack) Exec(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		if got := s.Run(s.Admin, sql); strings.Contains(got, "error: ") {
			s.t.Fatalf("%s: %s", sql, got)
		}
	}
}

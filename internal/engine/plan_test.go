package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/engine"
	"sluice/internal/project"
	"sluice/internal/stacktest/kafkatest"
	"sluice/internal/store"
)

func (w *world) plan() string {
	changes, _, err := w.Plan(w.t.Context(), engine.DeployRequest{Bundle: must(project.Load(w.dir))(w.t), Deployer: admin.ID})
	if err != nil {
		return err.Error() + "\n"
	}
	var lines strings.Builder
	for _, change := range changes {
		fmt.Fprint(&lines, change.Name, " ", change.Action)
		if len(change.Reasons) > 0 {
			fmt.Fprint(&lines, ": ", strings.Join(change.Reasons, "; "))
		}
		if after := append(change.Downstream, change.Elsewhere...); len(after) > 0 {
			fmt.Fprint(&lines, " -> ", strings.Join(after, ", "))
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

func TestDeploy_ReachesARunningStreamExactlyOnce(t *testing.T) {
	const editions, filesEach = 4, 10
	w := newWorld(t)
	define := func(edition int) {
		w.write("p.sql", fmt.Sprintf(`
			CREATE STREAMING TABLE raw AS SELECT id FROM STREAM read_files('in', format => 'csv', schema => 'id INT', maxFilesPerTrigger => 1);
			CREATE STREAMING TABLE marked AS SELECT id, %d AS edition FROM STREAM raw;`, edition))
	}
	landed := 0
	land := func(files int) {
		for range files {
			landed++
			w.write(fmt.Sprintf("in/%d.csv", landed), fmt.Sprintf("id\n%d\n", landed))
		}
	}
	define(0)
	land(1)
	stop := w.stream("")
	for edition := range editions {
		if edition > 0 {
			define(edition)
			must(w.deploy("", engine.DeployRequest{}))(t)
		}
		// The next deployment comes while these are being read, a step for each.
		land(filesEach)
		w.eventually("true\n", func() (string, error) {
			return w.query(fmt.Sprint("SELECT count(*) > 0 FROM marked WHERE edition = ", edition))
		})
	}
	w.eventually(fmt.Sprintf("%d | %[1]d | %[1]d\n", landed), func() (string, error) {
		return w.query("SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM raw) FROM marked")
	})
	if err := stop(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestFullRefresh_RefusesATrimmedTopic(t *testing.T) {
	w, brokers := newWorld(t), kafkatest.Start(t)
	kafkatest.Produce(t, brokers, "events", "a", "b", "c")
	w.write("p.sql", fmt.Sprintf("CREATE STREAMING TABLE raw AS SELECT offset AS n FROM STREAM read_kafka(bootstrapServers => '%s', subscribe => 'events')", brokers))
	w.ok(w.run("", store.Run{}))
	cluster := must(kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0}))(t)
	defer cluster.Close()
	must(cluster.DeleteRecords(t.Context(), []kafka.TopicPartition{{Topic: new("events"), Offset: 2}}))(t)
	expect := func(query, want string) {
		t.Helper()
		if got := must(w.query(query))(t); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	if got, ok := failsWith(w.run("", store.Run{Refresh: &store.Refresh{Full: true}}), "would lose rows of s.raw\n0 to 1"); !ok {
		t.Error(got)
	}
	expect("FROM raw", "0\n1\n2\n")
	w.ok(w.run("", store.Run{Refresh: &store.Refresh{Full: true, Force: true}}))
	expect("FROM raw", "2\n")
	expect("FROM raw AT (VERSION => 1)", "0\n1\n2\n")
}

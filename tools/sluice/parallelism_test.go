package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/access"
	"sluice/internal/stacktest"
	"sluice/internal/stacktest/kafkatest"
)

func TestParallelism_SpreadsOverWorkersAndOutlivesThem(t *testing.T) {
	warehouse, token, brokers := stacktest.S3(t)+"/warehouse", access.NewToken(), kafkatest.Start(t)
	s := newShell(t)
	servers := s.with("SLUICE_DATABASE_URL="+stacktest.Postgres(t), "TEMPORAL_ADDRESS="+stacktest.Temporal(t),
		"SLUICE_WAREHOUSE="+warehouse, "SLUICE_ADMIN_TOKEN="+token, "SLUICE_SECRET_KEY="+strings.Repeat("A", 43)+"=")
	start := func(args ...string) *process { return servers.server(append(args, "--scratch-dir", t.TempDir())...) }
	service := start("serve", "--listen", "127.0.0.1:0", "--listen-postgres", "127.0.0.1:0")
	s = s.with("SLUICE_URL=http://"+regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(service.output())[1], "SLUICE_TOKEN="+token)
	workers := []*process{start("worker"), start("worker")}

	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": brokers, "log_level": 0})
	s.must(err)
	defer producer.Close()
	sent := 0
	send := func(count int) (total string) {
		messages := make([]*kafka.Message, count)
		for i := range messages {
			sent++
			messages[i] = &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("numbers"), Partition: int32(i % 3)}, Value: []byte(strconv.Itoa(sent))}
		}
		kafkatest.Send(t, producer, messages...)
		return fmt.Sprintf("%d,%d", sent, sent*(sent+1)/2)
	}
	deploy := func(shards int) {
		s.write("spread/pipeline.yml", fmt.Sprintf("name: spread\ncatalog: c\nschema: s\nparallelism: %d\n", shards))
		s.ok("deploy", "spread")
	}
	const total = "SELECT n, total FROM c.s.totals"
	// spreadsOver sends messages until the shards are on those workers, one worker for each.
	spreadsOver := func(want ...*process) {
		s.eventually("the shards are where they should be", func() bool {
			sum := send(30)
			s.eventually("the total is "+sum, func() bool { return s.result(total) == sum })
			var on, pids []string
			for _, shard := range s.latest("spread").Flows[0].Shards {
				on = append(on, shard.Worker[strings.LastIndex(shard.Worker, ":")+1:])
			}
			for _, worker := range want {
				pids = append(pids, strconv.Itoa(worker.Process.Pid))
			}
			return slices.Equal(slices.Compact(slices.Sorted(slices.Values(on))), slices.Compact(slices.Sorted(slices.Values(pids)))) && len(on) == len(pids)
		})
	}

	s.write("spread/flows.sql", `
		CREATE STREAMING TABLE numbers AS SELECT CAST(CAST(value AS STRING) AS BIGINT) AS n, sha2(CAST(value AS STRING), 256) AS bulk
		FROM STREAM read_kafka(bootstrapServers => '`+brokers+`', subscribe => 'numbers');
		CREATE STREAMING TABLE totals AS SELECT count(*) AS n, sum(n) AS total FROM STREAM numbers;`)
	want := send(18_000) // too many for the catalog to hold, so the files go by way of S3
	deploy(2)
	s.ok("run", "spread")
	s.expect(total, want)
	s.mentions(s.ok("status", "spread"), "SHARD", "WORKER", "6,000", "12,000")

	s.ok("start", "spread")
	spreadsOver(workers...)
	lost := slices.IndexFunc(workers, func(p *process) bool {
		return strings.HasSuffix(s.latest("spread").Flows[0].Shards[1].Worker, ":"+strconv.Itoa(p.Process.Pid))
	})
	workers[lost].end(syscall.SIGKILL)
	spreadsOver(workers[1-lost], workers[1-lost])

	workers[lost] = start("worker")
	deploy(3)
	spreadsOver(workers[0], workers[1], workers[1])
	s.ok("stop", "spread")
}

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

const statefulSQL = `
CREATE OR REFRESH STREAMING TABLE events AS SELECT id, kind, timestamp_seconds(second) AS t
FROM STREAM read_files('${landing}', format => 'csv', schema => 'id INT, kind STRING, second INT');

CREATE OR REFRESH STREAMING TABLE windows AS SELECT unix_timestamp(window.start) AS second, count(*) AS n
FROM STREAM events WATERMARK t DELAY OF INTERVAL 10 SECONDS GROUP BY window(t, '1 minute');

CREATE OR REFRESH STREAMING TABLE distinct_events AS
SELECT DISTINCT id, kind, t FROM STREAM events WATERMARK t DELAY OF INTERVAL 10 SECONDS;

CREATE OR REFRESH STREAMING TABLE answers AS SELECT a.id, unix_timestamp(b.t) AS second
FROM STREAM distinct_events WATERMARK t DELAY OF INTERVAL 10 SECONDS a
JOIN STREAM distinct_events WATERMARK t DELAY OF INTERVAL 10 SECONDS b
  ON a.id = b.id AND a.kind = 'ask' AND b.kind = 'answer' AND b.t BETWEEN a.t AND a.t + INTERVAL 1 MINUTE;

CREATE OR REFRESH STREAMING TABLE kinds AS SELECT kind, count(*) AS n FROM STREAM events GROUP BY kind;
`

const statefulResults = `SELECT line FROM (
	SELECT 'answer:' || id || '@' || second AS line FROM desk.default.answers
	UNION ALL SELECT 'distinct:' || count(*) FROM desk.default.distinct_events
	UNION ALL SELECT 'kind:' || kind || '=' || n FROM desk.default.kinds
	UNION ALL SELECT 'late:' || count(*) FROM quarantine('desk.default.windows')
	UNION ALL SELECT 'window:' || second || '=' || n FROM desk.default.windows) ORDER BY line`

func TestDev_StateOutlivesAKill(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("desk/pipeline.yml", shopFile("desk"))
	s.write("desk/desk.sql", statefulSQL)
	land := func(file int, rows string) {
		s.write(fmt.Sprintf("desk/landing/%d.csv", file), "id,kind,second\n"+strings.ReplaceAll(rows, " ", "\n")+"\n")
	}
	reaches := func(want string) {
		s.Helper()
		s.eventually("the tables hold "+want, func() bool {
			p := s.spawn("", "sql", "--format", "csv", statefulResults) // fails until the first load
			return p.wait() == 0 && strings.Join(strings.Fields(p.stdout.String()), " ") == "line "+want
		})
	}

	land(1, "1,ask,5 1,answer,6 2,ask,75")
	dev := s.server("dev")
	s.ok("start", "desk")
	reaches("answer:1@6 distinct:3 kind:answer=1 kind:ask=2 late:0 window:0=2")
	s.leavesNothing(func() { dev.end(syscall.SIGKILL) })

	// A repeat, the answer to a held row, a late row, and one that closes the open window.
	land(2, "2,ask,75 2,answer,80 3,ask,7 4,ask,200")
	s.server("dev")
	reaches("answer:1@6 answer:2@80 distinct:5 kind:answer=2 kind:ask=5 late:1 window:0=2 window:60=3")
}

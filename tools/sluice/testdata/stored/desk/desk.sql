CREATE OR REFRESH STREAMING TABLE events (CONSTRAINT numbered EXPECT (id > 0) ON VIOLATION DROP ROW) AS
SELECT id, kind, timestamp_seconds(second) AS t
FROM STREAM read_files('s3://bucket/landing', format => 'csv', schema => 'id INT, kind STRING, second INT');

CREATE OR REFRESH STREAMING TABLE windows AS SELECT unix_timestamp(window.start) AS second, count(*) AS n
FROM STREAM events WATERMARK t DELAY OF INTERVAL 10 SECONDS GROUP BY window(t, '1 minute');

CREATE OR REFRESH STREAMING TABLE distinct_events AS
SELECT DISTINCT id, kind, t FROM STREAM events WATERMARK t DELAY OF INTERVAL 10 SECONDS;

CREATE OR REFRESH STREAMING TABLE answers AS SELECT a.id, unix_timestamp(b.t) AS second
FROM STREAM distinct_events WATERMARK t DELAY OF INTERVAL 10 SECONDS a
JOIN STREAM distinct_events WATERMARK t DELAY OF INTERVAL 10 SECONDS b
  ON a.id = b.id AND a.kind = 'ask' AND b.kind = 'answer' AND b.t BETWEEN a.t AND a.t + INTERVAL 1 MINUTE;

CREATE OR REFRESH STREAMING TABLE last_seen AS SELECT kind, max(id) AS id, count(*) AS n FROM STREAM events GROUP BY kind;

CREATE OR REFRESH MATERIALIZED VIEW kinds AS SELECT kind, count(*) AS n FROM events GROUP BY kind;

CREATE VIEW asks AS SELECT id FROM events WHERE kind = 'ask';

CREATE OR REFRESH STREAMING TABLE changes AS
SELECT c.id, c.team, c.seq, c.gone FROM (
  SELECT from_json(CAST(value AS STRING), 'id INT, team STRING, seq INT, gone BOOLEAN') AS c
  FROM STREAM read_kafka(bootstrapServers => secret('desk', 'brokers'), subscribe => 'agents'));

CREATE OR REFRESH STREAMING TABLE agents;
CREATE FLOW latest AS AUTO CDC INTO agents FROM STREAM changes
KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq);

CREATE OR REFRESH STREAMING TABLE agent_history;
CREATE FLOW history AS AUTO CDC INTO agent_history FROM STREAM changes
KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq) STORED AS SCD TYPE 2;

CREATE SINK hook TYPE webhook OPTIONS (url => secret('desk', 'hook'), authorization => secret('desk', 'token'), key => 'id');
CREATE FLOW tell AS INSERT INTO hook BY NAME SELECT id FROM STREAM answers;

-- For Confluent Cloud, add:
--   `kafka.security.protocol` => 'SASL_SSL', `kafka.sasl.mechanism` => 'PLAIN',
--   `kafka.sasl.username` => secret('finguard', 'kafka_key'), `kafka.sasl.password` => secret('finguard', 'kafka_secret')
CREATE OR REFRESH STREAMING TABLE bronze.transactions (value MASK bytes_mask)
COMMENT 'Messages as received, byte for byte'
AS SELECT
  key,
  value,
  topic,
  partition,
  offset,
  timestamp,
  current_timestamp() AS ingestion_timestamp
FROM STREAM read_kafka(bootstrapServers => '${brokers}', subscribe => '${topic}');

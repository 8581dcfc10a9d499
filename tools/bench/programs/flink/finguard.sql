-- The topic is read twice, as bytes and as JSON, because the JSON format parses a message once and SQL's JSON functions
-- once for each field.
CREATE TABLE messages (
  `key` BYTES, `value` BYTES, topic STRING METADATA VIRTUAL, `partition` INT METADATA VIRTUAL,
  `offset` BIGINT METADATA VIRTUAL, `timestamp` TIMESTAMP_LTZ(3) METADATA VIRTUAL
) WITH (
  'connector' = 'kafka', 'properties.bootstrap.servers' = '$brokers', 'topic' = '$topic', 'scan.startup.mode' = 'earliest-offset',
  'properties.max.poll.records' = '10000', 'properties.max.partition.fetch.bytes' = '8388608',
  'key.format' = 'raw', 'key.fields' = 'key', 'value.format' = 'raw', 'value.fields-include' = 'EXCEPT_KEY' $kafka_options);

CREATE TABLE parsed (
  transaction_id STRING, customer_id STRING, card_number STRING, merchant_id STRING, merchant_name STRING,
  merchant_category STRING, amount DECIMAL(18,2), currency STRING, transaction_type STRING, payment_channel STRING,
  device_id STRING, city STRING, country STRING, transaction_timestamp TIMESTAMP_LTZ(3), is_international BOOLEAN, status STRING,
  kafka_topic STRING METADATA FROM 'topic' VIRTUAL, kafka_partition INT METADATA FROM 'partition' VIRTUAL,
  kafka_offset BIGINT METADATA FROM 'offset' VIRTUAL, kafka_timestamp TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  WATERMARK FOR transaction_timestamp AS transaction_timestamp - INTERVAL '5' MINUTE
) WITH (
  'connector' = 'kafka', 'properties.bootstrap.servers' = '$brokers', 'topic' = '$topic', 'scan.startup.mode' = 'earliest-offset',
  'properties.max.poll.records' = '10000', 'properties.max.partition.fetch.bytes' = '8388608',
  'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601' $kafka_options);

CREATE TABLE listings (
  watchlist_id STRING, watch_type STRING, entity_id STRING, risk_level STRING, action STRING, reason_code STRING,
  reason_description STRING, status STRING, effective_from STRING, reported_by STRING, reported_source STRING,
  country STRING, city STRING, _rescued_data STRING, source_file STRING METADATA FROM 'file.path' VIRTUAL,
  listed_at AS CAST(TO_TIMESTAMP(effective_from, 'dd-MMM-yyyy HH:mm:ss') AS TIMESTAMP_LTZ(3)),
  WATERMARK FOR listed_at AS listed_at - INTERVAL '5' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'file://$watchlist', 'format' = 'json' $file_options);

CREATE TABLE customers (customer_id STRING, first_name STRING, last_name STRING, email STRING, transaction_limit DECIMAL(18,2))
WITH ('connector' = 'jdbc', 'url' = '$bank', 'table-name' = 'customers',
  'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '100000');

CREATE VIEW `bronze.transactions` AS SELECT *, CURRENT_TIMESTAMP AS ingestion_timestamp FROM messages;

CREATE VIEW `bronze.fraud_watchlist` AS
SELECT watchlist_id, watch_type, entity_id, risk_level, action, reason_code, reason_description, status, effective_from,
  reported_by, reported_source, country, city, _rescued_data, source_file, CURRENT_TIMESTAMP AS ingestion_timestamp
FROM listings;

CREATE VIEW `silver.transactions` AS SELECT * FROM parsed
WHERE transaction_id IS NOT NULL AND customer_id IS NOT NULL AND card_number IS NOT NULL AND merchant_id IS NOT NULL;

CREATE VIEW `silver.fraud_watchlist` AS
SELECT UPPER(watchlist_id) AS watchlist_id, watch_type, UPPER(entity_id) AS entity_id, UPPER(risk_level) AS risk_level,
  UPPER(action) AS action, reason_code, reason_description, status, listed_at AS effective_from, reported_by, reported_source,
  country, city, source_file
FROM listings WHERE listed_at IS NOT NULL;

CREATE VIEW `gold.high_value_transactions_alert` AS
SELECT CONCAT('ALERT-', t.transaction_id) AS alert_id, 'HIGH_VALUE_TRANSACTION' AS alert_type, CURRENT_TIMESTAMP AS alert_timestamp,
  t.transaction_id, t.customer_id, CONCAT_WS(' ', c.first_name, c.last_name) AS customer_name, c.email AS customer_email,
  RIGHT(t.card_number, 4) AS card_last_four, t.amount, c.transaction_limit, t.currency, t.merchant_name, t.merchant_category,
  t.city, t.country, t.transaction_timestamp
FROM (SELECT *, PROCTIME() AS seen_at FROM `silver.transactions`) t
JOIN customers FOR SYSTEM_TIME AS OF t.seen_at c ON t.customer_id = c.customer_id
WHERE t.amount > c.transaction_limit;

-- An interval join needs both bounds, so a listing ends after 999 days.
CREATE VIEW `gold.fraud_card_alert` AS
SELECT CONCAT('FRAUD-', m.transaction_id, '-', m.watchlist_id) AS alert_id, 'FRAUD_WATCHLIST_MATCH' AS alert_type,
  CURRENT_TIMESTAMP AS alert_timestamp, m.transaction_id, m.customer_id, CONCAT_WS(' ', c.first_name, c.last_name) AS customer_name,
  c.email AS customer_email, RIGHT(m.card_number, 4) AS card_last_four, m.amount, m.currency, m.merchant_name, m.merchant_category,
  m.city, m.country, m.transaction_timestamp, m.watchlist_id, m.risk_level, m.reason_code, m.reason_description
FROM (
  SELECT t.transaction_id, t.customer_id, t.card_number, t.amount, t.currency, t.merchant_name, t.merchant_category, t.city,
    t.country, t.transaction_timestamp, w.watchlist_id, w.risk_level, w.reason_code, w.reason_description, PROCTIME() AS seen_at
  FROM `silver.transactions` t JOIN `silver.fraud_watchlist` w ON t.card_number = w.entity_id
    AND t.transaction_timestamp BETWEEN w.effective_from - INTERVAL '5' MINUTE AND w.effective_from + INTERVAL '999' DAY(3)
) m LEFT JOIN customers FOR SYSTEM_TIME AS OF m.seen_at c ON m.customer_id = c.customer_id;

CREATE VIEW `gold.transaction_count_by_minute` AS
SELECT window_start, window_end, COUNT(*) AS transaction_count
FROM TABLE(TUMBLE(TABLE `silver.transactions`, DESCRIPTOR(transaction_timestamp), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end;

CREATE VIEW `gold.transaction_count_by_minute_sliding_window` AS
SELECT window_start, window_end, COUNT(*) AS transaction_count
FROM TABLE(HOP(TABLE `silver.transactions`, DESCRIPTOR(transaction_timestamp), INTERVAL '1' MINUTE, INTERVAL '5' MINUTE))
GROUP BY window_start, window_end;

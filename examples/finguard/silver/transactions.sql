CREATE OR REFRESH STREAMING TABLE silver.transactions (
  card_number MASK card_mask,
  CONSTRAINT valid_transaction_id EXPECT (transaction_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT valid_customer_id EXPECT (customer_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT valid_card_number EXPECT (card_number IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT valid_merchant_id EXPECT (merchant_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT valid_amount EXPECT (amount > 0)
)
COMMENT 'Parsed and typed transactions'
AS SELECT
  t.transaction_id,
  t.customer_id,
  t.card_number,
  t.merchant_id,
  t.merchant_name,
  t.merchant_category,
  t.amount,
  t.currency,
  t.transaction_type,
  t.payment_channel,
  t.device_id,
  t.city,
  t.country,
  t.transaction_timestamp,
  t.is_international,
  t.status,
  topic AS kafka_topic,
  partition AS kafka_partition,
  offset AS kafka_offset,
  timestamp AS kafka_timestamp
FROM (
  SELECT topic, partition, offset, timestamp, from_json(CAST(value AS STRING), '
    transaction_id STRING, customer_id STRING, card_number STRING, merchant_id STRING, merchant_name STRING,
    merchant_category STRING, amount DECIMAL(18,2), currency STRING, transaction_type STRING, payment_channel STRING,
    device_id STRING, city STRING, country STRING, transaction_timestamp TIMESTAMP, is_international BOOLEAN,
    status STRING') AS t
  FROM STREAM bronze.transactions
);

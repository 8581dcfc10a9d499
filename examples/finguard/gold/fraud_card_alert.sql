-- The time bound lets old transactions leave the join's state. Listings are meant to
-- stay in it, and the limit says so.
CREATE OR REFRESH STREAMING TABLE gold.fraud_card_alert
COMMENT 'Transactions on a listed card, from five minutes before its listing onwards'
TBLPROPERTIES ('sluice.state.maxRows' = '100000000')
AS SELECT
  concat('FRAUD-', t.transaction_id, '-', w.watchlist_id) AS alert_id,
  'FRAUD_WATCHLIST_MATCH' AS alert_type,
  current_timestamp() AS alert_timestamp,
  t.transaction_id,
  t.customer_id,
  concat_ws(' ', c.first_name, c.last_name) AS customer_name,
  c.email AS customer_email,
  right(t.card_number, 4) AS card_last_four,
  t.amount,
  t.currency,
  t.merchant_name,
  t.merchant_category,
  t.city,
  t.country,
  t.transaction_timestamp,
  w.watchlist_id,
  w.risk_level,
  w.reason_code,
  w.reason_description
FROM STREAM silver.transactions WATERMARK transaction_timestamp DELAY OF INTERVAL 5 MINUTES t
JOIN STREAM silver.fraud_watchlist WATERMARK effective_from DELAY OF INTERVAL 5 MINUTES w
  ON t.card_number = w.entity_id
  AND t.transaction_timestamp >= w.effective_from - INTERVAL 5 MINUTES
LEFT JOIN silver.customers c ON t.customer_id = c.customer_id;

-- Each step joins to the customers as they are then, so a new limit needs no restart.
CREATE OR REFRESH STREAMING TABLE gold.high_value_transactions_alert
COMMENT 'Transactions above the limit that their customer set'
AS SELECT
  concat('ALERT-', t.transaction_id) AS alert_id,
  'HIGH_VALUE_TRANSACTION' AS alert_type,
  current_timestamp() AS alert_timestamp,
  t.transaction_id,
  t.customer_id,
  concat_ws(' ', c.first_name, c.last_name) AS customer_name,
  c.email AS customer_email,
  right(t.card_number, 4) AS card_last_four,
  t.amount,
  c.transaction_limit,
  t.currency,
  t.merchant_name,
  t.merchant_category,
  t.city,
  t.country,
  t.transaction_timestamp
FROM STREAM silver.transactions t
JOIN silver.customers c ON t.customer_id = c.customer_id
WHERE t.amount > c.transaction_limit;

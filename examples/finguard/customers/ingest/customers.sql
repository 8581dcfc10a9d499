CREATE FUNCTION card_mask(card STRING) RETURNS STRING
RETURN CASE WHEN is_account_group_member('fraud_team') THEN card ELSE concat('************', right(card, 4)) END;

CREATE OR REFRESH STREAMING TABLE bronze.customers (card_number MASK card_mask)
COMMENT 'A copy of the customers in Postgres';

CREATE FLOW load_customers AS AUTO CDC INTO bronze.customers
FROM STREAM read_postgres(
  connection => secret('finguard', 'postgres'),
  table => 'public.customers',
  cursor => 'update_timestamp')
KEYS (customer_id)
SEQUENCE BY update_timestamp;

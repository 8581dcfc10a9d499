CREATE OR REFRESH STREAMING TABLE bronze.customers
COMMENT 'A copy of the customers in Postgres';

CREATE FLOW load_customers AS AUTO CDC INTO bronze.customers
FROM STREAM read_postgres(
  connection => secret('finguard', 'postgres'),
  table => 'public.customers',
  cursor => 'update_timestamp')
KEYS (customer_id)
SEQUENCE BY update_timestamp;

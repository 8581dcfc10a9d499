-- bronze.customers receives updates, so this is a materialized view, not a stream.
-- Card numbers stay in bronze: a copy would keep them as this pipeline's owner sees them, masked or not.
CREATE OR REFRESH MATERIALIZED VIEW silver.customers (
  CONSTRAINT valid_customer_id EXPECT (customer_id IS NOT NULL) ON VIOLATION DROP ROW
)
COMMENT 'Current customers and their limits'
AS SELECT * EXCEPT (card_number, account_open_date), to_date(account_open_date, 'yyyy-MM-dd') AS account_open_date
FROM bronze.customers;

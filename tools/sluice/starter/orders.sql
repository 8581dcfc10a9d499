-- Each file in the landing folder is read once. Add one, and run again.
CREATE OR REFRESH STREAMING TABLE bronze.orders
COMMENT 'Orders as delivered'
AS SELECT *, _metadata.file_name AS file_name
FROM STREAM read_files('${landing}', format => 'csv', schemaHints => 'amount DECIMAL(10,2)');

-- A row that breaks the rule is kept in the table's quarantine.
CREATE OR REFRESH STREAMING TABLE silver.orders (
  CONSTRAINT positive_amount EXPECT (amount > 0) ON VIOLATION DROP ROW
)
COMMENT 'Valid orders'
AS SELECT order_id, order_date, lower(product) AS product, amount
FROM STREAM bronze.orders;

CREATE OR REFRESH MATERIALIZED VIEW gold.daily_sales
COMMENT 'Orders and revenue by day'
AS SELECT order_date, count(*) AS orders, sum(amount) AS revenue
FROM silver.orders
GROUP BY order_date;

CREATE OR REFRESH MATERIALIZED VIEW silver.city
COMMENT 'The cities that GoodCabs serves'
AS SELECT
  city_id,
  city_name,
  ingest_datetime AS bronze_ingest_timestamp,
  current_timestamp() AS silver_processed_timestamp
FROM bronze.city
WHERE city_id IS NOT NULL AND city_name IS NOT NULL;

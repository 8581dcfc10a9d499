CREATE OR REFRESH STREAMING TABLE silver.fraud_watchlist (
  entity_id MASK card_mask,
  CONSTRAINT valid_effective_from EXPECT (effective_from IS NOT NULL) ON VIOLATION DROP ROW
)
COMMENT 'Listed cards; one can be listed more than once'
AS SELECT
  upper(watchlist_id) AS watchlist_id,
  watch_type,
  upper(entity_id) AS entity_id,
  upper(risk_level) AS risk_level,
  upper(action) AS action,
  reason_code,
  reason_description,
  status,
  try_to_timestamp(effective_from, 'dd-MMM-yyyy HH:mm:ss') AS effective_from,
  reported_by,
  reported_source,
  country,
  city,
  source_file
FROM STREAM bronze.fraud_watchlist;

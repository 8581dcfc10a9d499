-- The schema is given so that the stream can start before the first file lands.
CREATE OR REFRESH STREAMING TABLE bronze.fraud_watchlist (entity_id MASK card_mask, _rescued_data MASK raw_mask)
COMMENT 'Watchlist entries as received'
AS SELECT *, _metadata.file_path AS source_file, current_timestamp() AS ingestion_timestamp
FROM STREAM read_files(
  '${watchlist}',
  format => 'json',
  schema => 'watchlist_id STRING, watch_type STRING, entity_id STRING, risk_level STRING, action STRING,
    reason_code STRING, reason_description STRING, status STRING, effective_from STRING, reported_by STRING,
    reported_source STRING, country STRING, city STRING',
  schemaEvolutionMode => 'rescue');

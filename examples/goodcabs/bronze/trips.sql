CREATE OR REFRESH STREAMING TABLE bronze.trips
COMMENT 'Every line of every daily export, each file read once'
AS SELECT
  * EXCEPT (`distance_travelled(km)`),
  `distance_travelled(km)` AS distance_travelled_km,
  _metadata.file_path AS file_name,
  current_timestamp() AS ingest_datetime
FROM STREAM read_files(
  '${landing}/trips',
  format => 'csv',
  header => true,
  inferColumnTypes => true,
  schemaEvolutionMode => 'rescue',
  maxFilesPerTrigger => 100);

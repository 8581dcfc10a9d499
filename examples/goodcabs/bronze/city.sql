CREATE OR REFRESH MATERIALIZED VIEW bronze.city
COMMENT 'The city list as delivered, corrupt lines included'
AS SELECT *, _metadata.file_path AS file_name, current_timestamp() AS ingest_datetime
FROM read_files(
  '${landing}/city',
  format => 'csv',
  header => true,
  schemaHints => '_corrupt_record STRING',
  mode => 'PERMISSIVE',
  columnNameOfCorruptRecord => '_corrupt_record');

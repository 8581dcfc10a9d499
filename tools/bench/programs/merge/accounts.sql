CREATE OR REFRESH STREAMING TABLE accounts;

CREATE FLOW apply_changes AS AUTO CDC INTO accounts
FROM STREAM read_files('${landing}', format => 'parquet')
KEYS (id)
SEQUENCE BY changed_at
COLUMNS (id, name, region, balance, changed_at)
STORED AS SCD TYPE ${scd};

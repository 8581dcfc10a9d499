-- The expectations only warn: a doubtful trip still counts towards revenue.
CREATE TEMPORARY STREAMING LIVE VIEW trips_silver_staging (
  CONSTRAINT valid_date EXPECT (year(business_date) >= 2020),
  CONSTRAINT valid_driver_rating EXPECT (driver_rating BETWEEN 1 AND 10),
  CONSTRAINT valid_passenger_rating EXPECT (passenger_rating BETWEEN 1 AND 10)
)
AS SELECT
  trip_id AS id,
  CAST(date AS DATE) AS business_date,
  city_id,
  passenger_type AS passenger_category,
  distance_travelled_km AS distance_kms,
  fare_amount AS sales_amt,
  passenger_rating,
  driver_rating,
  file_name,
  ingest_datetime AS bronze_ingest_timestamp,
  current_timestamp() AS silver_processed_timestamp
FROM STREAM bronze.trips;

CREATE OR REFRESH STREAMING TABLE silver.trips
COMMENT 'One row a trip, as last corrected';

-- Files that arrive together share a timestamp, so their dated names decide.
CREATE FLOW upsert_trips AS AUTO CDC INTO silver.trips
FROM STREAM trips_silver_staging
KEYS (id)
SEQUENCE BY STRUCT(bronze_ingest_timestamp, file_name)
COLUMNS * EXCEPT (file_name)
STORED AS SCD TYPE 1;

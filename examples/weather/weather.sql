CREATE OR REFRESH STREAMING TABLE bronze.bronze_data
COMMENT 'Events as received'
AS SELECT value AS body, topic, partition, offset, timestamp AS enqueued_time
FROM STREAM read_eventhubs(connection => secret('weather', 'eventhubs'), name => '${event_hub}');

CREATE OR REFRESH STREAMING TABLE silver.silver_data (
  CONSTRAINT has_city EXPECT (city IS NOT NULL) ON VIOLATION DROP ROW
)
COMMENT 'Typed readings'
AS SELECT
  reading.city,
  reading.latitude,
  reading.longitude,
  reading.temperature,
  reading.humidity,
  reading.wind_speed,
  reading.pressure,
  reading.precipitation,
  reading.cloud_cover,
  reading.weather_condition,
  try_to_timestamp(reading.timestamp, 'yyyy-MM-dd HH:mm:ss') AS timestamp
FROM (
  SELECT from_json(CAST(body AS STRING), '
    city STRING, latitude DOUBLE, longitude DOUBLE, temperature DOUBLE, humidity DOUBLE, wind_speed DOUBLE,
    pressure DOUBLE, precipitation DOUBLE, cloud_cover DOUBLE, weather_condition STRING, timestamp STRING') AS reading
  FROM STREAM bronze.bronze_data
);

-- With no watermark, the table is always the complete result.
CREATE OR REFRESH STREAMING TABLE gold.gold_data
COMMENT 'Means by city over all readings'
AS SELECT
  city,
  avg(temperature) AS avg_temperature,
  avg(humidity) AS avg_humidity,
  avg(wind_speed) AS avg_wind_speed,
  count(*) AS reading_count
FROM STREAM silver.silver_data
GROUP BY city;

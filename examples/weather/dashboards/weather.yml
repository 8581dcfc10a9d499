title: Weather
description: Readings from twenty cities, as they arrive
refresh: 1s

filters:
  - name: city
    label: City
    sql: SELECT city FROM gold.gold_data ORDER BY city

tiles:
  - title: Readings
    type: counter
    sql: SELECT sum(reading_count) FROM gold.gold_data WHERE $city IS NULL OR city = $city

  - title: Mean temperature
    type: counter
    unit: °C
    decimals: 1
    sql: SELECT avg(temperature) FROM silver.silver_data WHERE $city IS NULL OR city = $city

  - title: Mean humidity
    type: counter
    unit: "%"
    decimals: 0
    sql: SELECT avg(humidity) FROM silver.silver_data WHERE $city IS NULL OR city = $city

  - title: Strongest wind
    type: counter
    unit: km/h
    decimals: 1
    sql: SELECT max(wind_speed) FROM silver.silver_data WHERE $city IS NULL OR city = $city

  - title: Temperature by city
    type: bar
    width: 12
    unit: °C
    sql: SELECT city, avg_temperature AS temperature FROM gold.gold_data ORDER BY temperature DESC

  - title: Temperature in the last five minutes
    type: line
    width: 4
    unit: °C
    sql: |
      SELECT time_bucket(INTERVAL 10 SECOND, timestamp) AS time, avg(temperature) AS temperature FROM silver.silver_data
      WHERE timestamp > now() - INTERVAL 5 MINUTE AND ($city IS NULL OR city = $city)
      GROUP BY time ORDER BY time

  - title: Wind speed by condition
    type: bar
    horizontal: true
    width: 4
    unit: km/h
    sql: |
      SELECT weather_condition, avg(wind_speed) AS wind FROM silver.silver_data
      WHERE $city IS NULL OR city = $city GROUP BY weather_condition ORDER BY wind DESC

  - title: Conditions
    type: pie
    sql: |
      SELECT weather_condition, count(*) AS readings FROM silver.silver_data
      WHERE $city IS NULL OR city = $city GROUP BY weather_condition ORDER BY weather_condition

  - title: Latest readings
    type: table
    sql: |
      SELECT timestamp AS time, city, weather_condition AS condition, temperature, humidity, wind_speed, pressure
      FROM silver.silver_data WHERE $city IS NULL OR city = $city ORDER BY timestamp DESC, city LIMIT 8

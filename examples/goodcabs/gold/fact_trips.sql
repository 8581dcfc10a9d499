CREATE VIEW gold.fact_trips
COMMENT 'Trips with their city and their day'
AS SELECT
  t.id,
  t.business_date,
  t.city_id,
  c.city_name,
  t.passenger_category,
  t.distance_kms,
  t.sales_amt,
  t.passenger_rating,
  t.driver_rating,
  d.month,
  d.day_of_month,
  d.day_of_week,
  d.month_name,
  d.month_year,
  d.quarter,
  d.quarter_year,
  d.week_of_year,
  d.is_weekday,
  d.is_weekend,
  d.is_holiday AS national_holiday
FROM silver.trips t
JOIN silver.city c ON t.city_id = c.city_id
JOIN silver.calendar d ON t.business_date = d.date;

-- A new city gets its view by itself. Who may read it is granted separately:
--   sluice grant select transportation.gold.fact_trips_vadodara --to vadodara_team
FOR EACH ROW OF (SELECT city_id, lower(city_name) AS city FROM silver.city) DO
  CREATE VIEW gold.fact_trips_${city} AS SELECT * FROM gold.fact_trips WHERE city_id = ${city_id};
END FOR;

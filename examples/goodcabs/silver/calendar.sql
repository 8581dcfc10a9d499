CREATE OR REFRESH MATERIALIZED VIEW silver.calendar
COMMENT 'A row a day, with the national holidays of India'
AS WITH days AS (
  SELECT explode(sequence(to_date('${start_date}'), to_date('${end_date}'), INTERVAL 1 DAY)) AS date
),
named AS (
  SELECT
    date,
    CASE date_format(date, 'MM-dd')
      WHEN '01-26' THEN 'Republic Day'
      WHEN '08-15' THEN 'Independence Day'
      WHEN '10-02' THEN 'Gandhi Jayanti'
    END AS holiday_name
  FROM days
)
SELECT
  date,
  CAST(date_format(date, 'yyyyMMdd') AS INT) AS date_key,
  year(date) AS year,
  month(date) AS month,
  dayofmonth(date) AS day_of_month,
  date_format(date, 'EEEE') AS day_of_week,
  date_format(date, 'EEE') AS day_of_week_abbr,
  date_format(date, 'MMMM') AS month_name,
  date_format(date, 'MMMM yyyy') AS month_year,
  quarter(date) AS quarter,
  concat('Q', quarter(date), ' ', year(date)) AS quarter_year,
  weekofyear(date) AS week_of_year,
  dayofyear(date) AS day_of_year,
  dayofweek(date) NOT IN (1, 7) AS is_weekday,
  dayofweek(date) IN (1, 7) AS is_weekend,
  holiday_name IS NOT NULL AS is_holiday,
  holiday_name
FROM named;

title: City Performance
description: Trips, revenue and ratings
refresh: 10s

filters:
  # The choice is among the city views that the viewer is granted, so a manager
  # gets their own. In the SQL below, the table `city` is the chosen view.
  - name: city
    label: City
    tables: gold.fact_trips_*
  - name: month
    label: Month
    sql: SELECT month_year FROM city GROUP BY month_year ORDER BY min(business_date)

tiles:
  - title: Trips
    type: counter
    sql: SELECT count(*) FROM city WHERE $month IS NULL OR month_year = $month

  - title: Revenue
    type: counter
    unit: INR
    sql: SELECT sum(sales_amt) FROM city WHERE $month IS NULL OR month_year = $month

  - title: Passenger rating
    type: counter
    unit: of 10
    decimals: 2
    sql: SELECT avg(passenger_rating) FROM city WHERE $month IS NULL OR month_year = $month

  - title: Driver rating
    type: counter
    unit: of 10
    decimals: 2
    sql: SELECT avg(driver_rating) FROM city WHERE $month IS NULL OR month_year = $month

  - title: Revenue a day
    type: line
    width: 8
    unit: INR
    sql: |
      SELECT business_date, sum(sales_amt) AS revenue FROM city
      WHERE $month IS NULL OR month_year = $month GROUP BY business_date ORDER BY business_date

  - title: New and repeat passengers
    type: pie
    sql: |
      SELECT passenger_category, count(*) AS trips FROM city
      WHERE $month IS NULL OR month_year = $month GROUP BY passenger_category ORDER BY passenger_category

  - title: Ratings by weekday
    type: bar
    sql: |
      SELECT left(day_of_week, 3) AS weekday, avg(passenger_rating) AS passenger, avg(driver_rating) AS driver FROM city
      WHERE $month IS NULL OR month_year = $month GROUP BY day_of_week ORDER BY min(isodow(business_date))

  - title: By month
    type: table
    width: 6
    sql: |
      SELECT month_year AS month, count(*) AS trips, sum(sales_amt) AS revenue, avg(distance_kms)::DECIMAL(6,1) AS mean_km
      FROM city GROUP BY month_year ORDER BY min(business_date) DESC

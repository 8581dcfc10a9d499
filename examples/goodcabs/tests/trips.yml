# A later export corrects a trip, and a new city gets its view.
configuration: {start_date: "2025-01-25", end_date: "2025-01-27"}
steps:
  - given:
      read_files(landing/city):
        - {city_id: RJ01, city_name: Jaipur}
      read_files(landing/trips):
        files:
          trip_export_2025-01-26.csv: |
            trip_id,date,city_id,passenger_type,distance_travelled(km),fare_amount,passenger_rating,driver_rating
            T1,2025-01-26,RJ01,new,12,210,9,8
            T2,2025-01-26,GJ02,repeated,5,90,11,7
    expect:
      gold.fact_trips:
        - {id: T1, city_name: Jaipur, sales_amt: 210, day_of_week: Sunday, is_weekend: true, national_holiday: true}

  - given:
      read_files(landing/city):
        - {city_id: GJ02, city_name: Vadodara}
      read_files(landing/trips):
        files:
          trip_export_2025-01-27.csv: |
            trip_id,date,city_id,passenger_type,distance_travelled(km),fare_amount,passenger_rating,driver_rating
            T1,2025-01-26,RJ01,new,12,180,9,8
    expect:
      gold.fact_trips_jaipur:
        - {id: T1, sales_amt: 180}
      # A rating out of range only warns.
      gold.fact_trips_vadodara:
        - {id: T2, passenger_rating: 11}

"""The tables and views of examples/goodcabs."""

import os

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark.tables import Tables

TRIP = """trip_id STRING, date DATE, city_id STRING, passenger_type STRING, distance_travelled_km INT, fare_amount INT,
    passenger_rating INT, driver_rating INT"""
PROVENANCE = ["*", "CAST(NULL AS STRING) AS _rescued_data", "_metadata.file_path AS file_name",
              "current_timestamp() AS ingest_datetime"]
STAMPS = ["ingest_datetime AS bronze_ingest_timestamp", "current_timestamp() AS silver_processed_timestamp"]
CALENDAR = """
    SELECT date, CAST(date_format(date, 'yyyyMMdd') AS INT) AS date_key, year(date) AS year, month(date) AS month,
      dayofmonth(date) AS day_of_month, date_format(date, 'EEEE') AS day_of_week, date_format(date, 'EEE') AS day_of_week_abbr,
      date_format(date, 'MMMM') AS month_name, date_format(date, 'MMMM yyyy') AS month_year, quarter(date) AS quarter,
      concat('Q', quarter(date), ' ', year(date)) AS quarter_year, weekofyear(date) AS week_of_year,
      dayofyear(date) AS day_of_year, dayofweek(date) NOT IN (1, 7) AS is_weekday, dayofweek(date) IN (1, 7) AS is_weekend,
      CASE date_format(date, 'MM-dd') WHEN '01-26' THEN 'Republic Day' WHEN '08-15' THEN 'Independence Day'
        WHEN '10-02' THEN 'Gandhi Jayanti' END AS holiday_name,
      holiday_name IS NOT NULL AS is_holiday
    FROM (SELECT explode(sequence(DATE '2025-01-01', DATE '2025-12-31')) AS date)"""
FACTS = """
    CREATE OR REPLACE VIEW fact_trips AS
    SELECT t.id, t.business_date, t.city_id, c.city_name, t.passenger_category, t.distance_kms, t.sales_amt,
      t.passenger_rating, t.driver_rating, d.month, d.day_of_month, d.day_of_week, d.month_name, d.month_year, d.quarter,
      d.quarter_year, d.week_of_year, d.is_weekday, d.is_weekend, d.is_holiday AS national_holiday
    FROM {trips} t JOIN {city} c ON t.city_id = c.city_id JOIN {calendar} d ON t.business_date = d.date"""


class GoodCabs(Tables):
    def run(self) -> None:
        """After the first run only the trips are looked at."""
        first = not os.path.exists(self.path("silver.trips"))
        exports = self.spark.readStream.schema(TRIP).csv(os.path.join(self.settings["landing"], "trips"), header=True)
        bronze = self.writer("bronze.trips", exports.selectExpr(*PROVENANCE)).trigger(availableNow=True)
        loading = bronze.format("delta").start(self.path("bronze.trips"))
        cities = self.load_dimensions() if first else []
        loading.awaitTermination()
        silver = self.writer("silver.trips", self.stream("bronze.trips")).trigger(availableNow=True)
        silver.foreachBatch(self.upsert).start().awaitTermination()
        if first:
            self.create_views(cities)

    def load_dimensions(self) -> list[tuple[str, str]]:
        cities = self.spark.read.schema("city_id STRING, city_name STRING, _corrupt_record STRING").csv(
            os.path.join(self.settings["landing"], "city"), header=True).selectExpr(*PROVENANCE)
        served = cities.where("city_id IS NOT NULL AND city_name IS NOT NULL").selectExpr("city_id", "city_name", *STAMPS)
        self.replace("bronze.city", cities)
        self.replace("silver.city", served)
        self.replace("silver.calendar", self.spark.sql(CALENDAR))
        return [(city.city_id, city.city_name.lower()) for city in served.collect()]

    def upsert(self, batch: DataFrame, _number: int) -> None:
        trips = batch.selectExpr(
            "trip_id AS id", "date AS business_date", "city_id", "passenger_type AS passenger_category",
            "distance_travelled_km AS distance_kms", "fare_amount AS sales_amt", "passenger_rating", "driver_rating", *STAMPS,
            # The file's name without its folder, which would only lengthen the sort.
            "substring_index(file_name, '/', -1) AS export")
        rank = F.expr("row_number() OVER (PARTITION BY id ORDER BY bronze_ingest_timestamp DESC, export DESC)")
        latest = trips.withColumn("rank", rank).where("rank = 1").drop("rank", "export")
        if not os.path.exists(self.path("silver.trips")):
            self.create_for_merges("silver.trips", latest)
            return
        latest.createOrReplaceTempView("latest")
        batch.sparkSession.sql(f"""
            MERGE INTO {self.name("silver.trips")} t USING latest s ON t.id = s.id
            WHEN MATCHED AND s.bronze_ingest_timestamp >= t.bronze_ingest_timestamp THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *""")

    def create_views(self, cities: list[tuple[str, str]]) -> None:
        self.spark.sql(FACTS.format(**{table: self.name(f"silver.{table}") for table in ("trips", "city", "calendar")}))
        for city_id, city in cities:
            self.spark.sql(f"CREATE OR REPLACE VIEW fact_trips_{city} AS SELECT * FROM fact_trips WHERE city_id = '{city_id}'")

"""The tables of examples/finguard, in Structured Streaming."""

from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming import DataStreamWriter, StreamingQuery

from protocol import Settings
from spark.tables import Tables

TRANSACTION = """transaction_id STRING, customer_id STRING, card_number STRING, merchant_id STRING, merchant_name STRING,
    merchant_category STRING, amount DECIMAL(18,2), currency STRING, transaction_type STRING, payment_channel STRING,
    device_id STRING, city STRING, country STRING, transaction_timestamp TIMESTAMP, is_international BOOLEAN, status STRING"""
LISTING = """watchlist_id STRING, watch_type STRING, entity_id STRING, risk_level STRING, action STRING, reason_code STRING,
    reason_description STRING, status STRING, effective_from STRING, reported_by STRING, reported_source STRING,
    country STRING, city STRING, _rescued_data STRING"""
PAYMENT = ["transaction_id", "customer_id", "amount", "currency", "merchant_name", "merchant_category", "city", "country",
           "transaction_timestamp"]
ALERT = [*PAYMENT, "current_timestamp() AS alert_timestamp", "customer_name", "customer_email",
         "right(card_number, 4) AS card_last_four"]
HIGH_VALUE = "gold.high_value_transactions_alert"
FRAUD = "gold.fraud_card_alert"
ROCKSDB = {
    "providerClass": "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider",
    "rocksdb.trackTotalNumberOfRows": "false",
}


def parse(messages: DataFrame) -> DataFrame:
    # inline() keeps the filter from being pushed below from_json, which would then parse once for each condition.
    return messages.selectExpr(
        f"inline(array(from_json(CAST(value AS STRING), '{TRANSACTION}')))", "topic AS kafka_topic",
        "partition AS kafka_partition", "offset AS kafka_offset", "timestamp AS kafka_timestamp",
    ).where("transaction_id IS NOT NULL AND customer_id IS NOT NULL AND card_number IS NOT NULL AND merchant_id IS NOT NULL")


class FinGuard(Tables):
    def __init__(self, spark: SparkSession, folder: str, settings: Settings) -> None:
        super().__init__(spark, folder, settings)
        if settings["rocksdb"] == "true":
            for key, value in ROCKSDB.items():
                self.spark.conf.set(f"spark.sql.streaming.stateStore.{key}", value)
        self.customers = F.broadcast(self.spark.read.jdbc(settings["bank"], "customers").selectExpr(
            "customer_id", "concat_ws(' ', first_name, last_name) AS customer_name", "email AS customer_email",
            "transaction_limit").localCheckpoint())
        self.high_value_input: Callable[[], DataFrame] = lambda: self.stream("silver.transactions")
        self.running: dict[str, StreamingQuery] = {}
        # Each layer reads only those before it.
        self.layers: list[dict[str, Callable[[], DataFrame]]] = [
            {"bronze.transactions": self.messages, "bronze.fraud_watchlist": self.listings},
            {"silver.transactions": lambda: parse(self.stream("bronze.transactions")),
             "silver.fraud_watchlist": self.watchlist},
            {HIGH_VALUE: self.high_value, FRAUD: self.fraud,
             "gold.transaction_count_by_minute": lambda: self.counts("1 minute"),
             "gold.transaction_count_by_minute_sliding_window": lambda: self.counts("5 minutes")},
        ]

    def messages(self) -> DataFrame:
        return self.spark.readStream.format("kafka").options(**{
            "kafka.bootstrap.servers": self.settings["brokers"], "subscribe": self.settings["topic"],
            "startingOffsets": "earliest", "kafka.max.poll.records": "10000", "kafka.max.partition.fetch.bytes": "8388608",
        }).load().drop("timestampType").withColumn("ingestion_timestamp", F.current_timestamp())

    def listings(self) -> DataFrame:
        return self.spark.readStream.schema(LISTING).json(self.settings["watchlist"]).selectExpr(
            "*", "_metadata.file_path AS source_file", "current_timestamp() AS ingestion_timestamp")

    def watchlist(self) -> DataFrame:
        return (self.stream("bronze.fraud_watchlist").drop("_rescued_data", "ingestion_timestamp")
                .withColumns({name: F.upper(name) for name in ("watchlist_id", "entity_id", "risk_level", "action")})
                .withColumn("effective_from", F.expr("try_to_timestamp(effective_from, 'dd-MMM-yyyy HH:mm:ss')"))
                .where("effective_from IS NOT NULL"))

    def timed_transactions(self, *columns: str) -> DataFrame:
        return self.stream("silver.transactions").select(*columns).withWatermark("transaction_timestamp", "5 minutes")

    def high_value(self) -> DataFrame:
        transactions = self.high_value_input().join(self.customers, "customer_id")
        return transactions.where("amount > transaction_limit").selectExpr(
            "concat('ALERT-', transaction_id) AS alert_id", "'HIGH_VALUE_TRANSACTION' AS alert_type", *ALERT, "transaction_limit")

    def fraud(self) -> DataFrame:
        listing = ["watchlist_id", "risk_level", "reason_code", "reason_description"]
        listed = self.stream("silver.fraud_watchlist").select(*listing, "entity_id", "effective_from")
        matches = self.timed_transactions(*PAYMENT, "card_number").join(
            listed.withWatermark("effective_from", "5 minutes"),
            F.expr("card_number = entity_id AND transaction_timestamp >= effective_from - INTERVAL 5 MINUTES"))
        return matches.join(self.customers, "customer_id", "left").selectExpr(
            "concat('FRAUD-', transaction_id, '-', watchlist_id) AS alert_id", "'FRAUD_WATCHLIST_MATCH' AS alert_type",
            *ALERT, *listing)

    def counts(self, length: str) -> DataFrame:
        windows = self.timed_transactions("transaction_timestamp").groupBy(F.window("transaction_timestamp", length, "1 minute"))
        return windows.count().selectExpr("window.start AS window_start", "window.end AS window_end", "count AS transaction_count")

    def launch(self, table: str, writer: DataStreamWriter) -> StreamingQuery:
        self.spark.sparkContext.setLocalProperty("spark.scheduler.pool", "alerts" if table == HIGH_VALUE else "tables")
        # A window needs the extra batch to be written. The join would only scan its state in it.
        self.spark.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", table != FRAUD)
        return writer.format("delta").start(self.path(table))

    def run(self) -> None:
        """One batch for each table, so that each commits once."""
        for layer in self.layers:
            queries = [self.launch(table, self.writer(table, flow()).trigger(availableNow=True)) for table, flow in layer.items()]
            for query in queries:
                query.awaitTermination()

    def prepare_stream(self) -> None:
        """The alerts read Kafka themselves, and so wait for no other table."""
        self.high_value_input = lambda: parse(self.messages())
        self.run()

    def start(self) -> None:
        for layer in self.layers:
            for table, flow in layer.items():
                pause = "0 seconds" if table == HIGH_VALUE else "10 seconds"
                self.running[table] = self.launch(table, self.writer(table, flow()).trigger(processingTime=pause))

    def finish(self) -> None:
        self.running[HIGH_VALUE].processAllAvailable()
        for query in self.running.values():
            query.stop()
        self.run()

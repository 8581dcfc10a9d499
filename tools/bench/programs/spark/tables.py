"""What the Spark workloads share."""

import os

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming import DataStreamWriter

from protocol import Settings


class Tables:
    """Delta tables in one folder, with a session of their own."""

    def __init__(self, spark: SparkSession, folder: str, settings: Settings) -> None:
        self.spark = spark.newSession()
        self.folder = folder
        self.settings = settings
        self.with_deletion_vectors: list[str] = []

    def path(self, table: str) -> str:
        return os.path.join(self.folder, table)

    def name(self, table: str) -> str:
        return f"delta.`{self.path(table)}`"

    def stream(self, table: str) -> DataFrame:
        return self.spark.readStream.format("delta").load(self.path(table))

    def writer(self, table: str, rows: DataFrame) -> DataStreamWriter:
        return rows.writeStream.option("checkpointLocation", self.path(f"checkpoints/{table}"))

    def replace(self, table: str, rows: DataFrame) -> None:
        rows.write.format("delta").mode("overwrite").save(self.path(table))

    def create_for_merges(self, table: str, rows: DataFrame) -> None:
        """With deletion vectors, a MERGE rewrites no file."""
        rows.write.format("delta").option("delta.enableDeletionVectors", "true").save(self.path(table))
        self.with_deletion_vectors.append(table)

    def settle(self) -> None:
        """Makes the tables readable as plain Parquet. This is never timed."""
        for table in self.with_deletion_vectors:
            self.spark.sql(f"REORG TABLE {self.name(table)} APPLY (PURGE)")

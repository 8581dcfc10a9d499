"""Spark with Delta, in local mode. The argument is a pattern of jars."""

import glob
import os
import re
import sys
from functools import partial

import pyspark
from pyspark.sql import SparkSession

from protocol import serve
from spark.finguard import FinGuard
from spark.goodcabs import GoodCabs
from spark.merge import Merge

CORES = len(os.sched_getaffinity(0))

SETTINGS = {
    "spark.driver.memory": "6g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.scheduler.mode": "FAIR",
    "spark.default.parallelism": CORES,
    "spark.sql.shuffle.partitions": CORES,
    # Nearly every key is unique, so ranking before the shuffle as well would only sort twice.
    "spark.sql.optimizer.windowGroupLimitThreshold": -1,
    # Frees the state of a finished round before the next.
    "spark.sql.streaming.stateStore.maintenanceInterval": "10s",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": 1,
}


def jars_that_spark_lacks(pattern: str) -> list[str]:
    def library(jar: str) -> str:
        return re.sub(r"-\d.*", "", os.path.basename(jar))

    own = {library(jar) for jar in glob.glob(os.path.join(pyspark.__path__[0], "jars", "*"))}
    return [jar for jar in glob.glob(pattern) if library(jar) not in own]


def main() -> None:
    # Spare task slots keep the alerts from queueing behind other tables' tasks.
    builder = SparkSession.builder.master(f"local[{2 * CORES}]").config(map=SETTINGS)
    spark = builder.config("spark.driver.extraClassPath", ":".join(jars_that_spark_lacks(sys.argv[1]))).getOrCreate()
    workloads = {"finguard": FinGuard, "goodcabs": GoodCabs, "merge": Merge}
    serve({name: partial(workload, spark) for name, workload in workloads.items()})


main()

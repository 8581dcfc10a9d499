"""The tables of examples/finguard in Flink SQL, on a cluster within the process. The argument is a pattern of jars."""

import os
import re
import sys
import time
from pathlib import Path
from string import Template

from pyflink.common import Configuration
from pyflink.common.job_client import JobClient
from pyflink.table import EnvironmentSettings, TableDescriptor, TableEnvironment, TableResult

from protocol import Settings, serve

CORES = len(os.sched_getaffinity(0))
CHECKPOINT_SECONDS = 10
HIGH_VALUE = "gold.high_value_transactions_alert"
VIEW = re.compile(r"CREATE VIEW `((?:bronze|silver|gold)\.\w+)`")

SETTINGS = {
    "parallelism.default": str(CORES),
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "restart-strategy.type": "none",
    "table.local-time-zone": "UTC",
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
    "table.exec.source.idle-timeout": "1 min",
    "taskmanager.memory.managed.size": "512m",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
}
PARQUET = {
    "parquet.compression": "SNAPPY",
    "parquet.utc-timezone": "true",
    "parquet.write.int64.timestamp": "true",
    "parquet.timestamp.time.unit": "micros",
}


class FinGuard:
    """Each view of finguard.sql that is named after a table is written to Parquet files, which a checkpoint commits."""

    def __init__(self, folder: str, settings: Settings) -> None:
        self.folder = folder
        self.settings = settings
        self.script = (Path(__file__).parent / "finguard.sql").read_text()
        self.tables: list[str] = VIEW.findall(self.script)
        self.jobs: list[JobClient] = []

    def submit(self, tables: list[str], settings: Settings, kafka_options: str = "", file_options: str = "") -> TableResult:
        configuration = Configuration()
        for key, value in {**SETTINGS, **settings, "execution.checkpointing.dir": f"file://{self.folder}/checkpoints"}.items():
            configuration.set_string(key, value)
        flink = TableEnvironment.create(EnvironmentSettings.new_instance().with_configuration(configuration).build())
        script = Template(self.script).substitute(self.settings, kafka_options=kafka_options, file_options=file_options)
        for statement in script.split(";\n")[:-1]:
            flink.execute_sql(statement)
        inserts = flink.create_statement_set()
        for table in tables:
            files = TableDescriptor.for_connector("filesystem").format("parquet").option("path", f"file://{self.folder}/{table}")
            for key, value in PARQUET.items():
                files.option(key, value)
            inserts.add_insert(files.build(), flink.from_path(f"`{table}`"))
        return inserts.execute()

    def run(self) -> None:
        """One job, whose only checkpoint is at the end of what Kafka has now."""
        self.submit(self.tables, {"execution.checkpointing.interval": "1 h", "execution.checkpointing.min-pause": "1 h"},
                    kafka_options=", 'scan.bounded.mode' = 'latest-offset'").wait()

    def prepare_stream(self) -> None:
        os.makedirs(os.path.join(self.folder, HIGH_VALUE))

    def start(self) -> None:
        """The alerts have a job of their own, so that their checkpoints need not save the join's state."""
        alerts = {"execution.checkpointing.interval": "100 ms", "parallelism.default": "1"}
        others = [table for table in self.tables if table != HIGH_VALUE]
        for tables, settings in (([HIGH_VALUE], alerts), (others, {"execution.checkpointing.interval": f"{CHECKPOINT_SECONDS} s"})):
            self.jobs.append(self.submit(tables, settings, file_options=", 'source.monitor-interval' = '1 s'").get_job_client())

    def finish(self) -> None:
        """A job cannot be asked whether it has read everything, so this waits for a checkpoint that commits nothing."""
        files: set[Path] = set()
        changed = time.monotonic()
        while time.monotonic() - changed < CHECKPOINT_SECONDS + 2 or not any(file.parent.name == "silver.transactions" for file in files):
            time.sleep(0.5)
            for job in self.jobs:
                if job.get_job_execution_result().done():
                    job.get_job_execution_result().result()  # raises what ended it
            if (now := set(Path(self.folder).glob("*/part-*"))) != files:
                files, changed = now, time.monotonic()
        for job in self.jobs:
            job.cancel().result()

    def settle(self) -> None:
        """The files are plain Parquet already."""


os.environ["HADOOP_CLASSPATH"] = sys.argv[1]  # which Flink adds to its class path
os.environ["JVM_ARGS"] = "-Xmx6g -XX:+UseParallelGC"
os.environ["FLINK_LOG_DIR"] = os.getcwd()
serve({"finguard": FinGuard})

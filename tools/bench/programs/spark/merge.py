"""Slowly changing dimensions with Delta's MERGE. A file has each key once, and later than any before."""

import glob
import os

from spark.tables import Tables

TABLE = "main.accounts"
MERGES = {
    "1": """
        MERGE INTO {target} t USING changes s ON t.id = s.id
        WHEN MATCHED AND s.changed_at > t.changed_at THEN UPDATE SET *
        WHEN NOT MATCHED THEN INSERT *""",
    # Each change comes twice: with its key, to end the open version, and without, to be inserted.
    "2": """
        MERGE INTO {target} t
        USING (SELECT explode(array(id, NULL)) AS merge_key, * FROM changes) s ON t.id = s.merge_key AND t.__END_AT IS NULL
        WHEN MATCHED THEN UPDATE SET __END_AT = s.changed_at
        WHEN NOT MATCHED AND s.merge_key IS NULL THEN INSERT *""",
}


class Merge(Tables):
    def run(self) -> None:
        """Applies the newest file."""
        changes = self.spark.read.parquet(max(glob.glob(os.path.join(self.settings["landing"], "*.parquet"))))
        if self.settings["scd"] == "2":
            changes = changes.selectExpr("*", "changed_at AS __START_AT", "CAST(NULL AS BIGINT) AS __END_AT")
        if not os.path.exists(self.path(TABLE)):
            self.create_for_merges(TABLE, changes)
            return
        changes.createOrReplaceTempView("changes")
        self.spark.sql(MERGES[self.settings["scd"]].format(target=self.name(TABLE)))

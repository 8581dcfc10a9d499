"""Answers the cases on standard input with Spark, spelled as cases_test.go spells Sluice's.

Usage: spark.py TABLES_SQL SCRATCH_FOLDER ANSWERS_JSON
"""

import datetime
import decimal
import json
import logging
import math
import sys

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.sql import SparkSession, types


def type_name(t):
    if isinstance(t, types.ArrayType):
        return f"ARRAY<{type_name(t.elementType)}>"
    if isinstance(t, types.MapType):
        return f"MAP<{type_name(t.keyType)}, {type_name(t.valueType)}>"
    if isinstance(t, types.StructType):
        return "STRUCT<" + ", ".join(f"{f.name}: {type_name(f.dataType)}" for f in t.fields) + ">"
    return t.simpleString().upper().split(" ")[0]


def show(value, t):
    if value is None:
        return "NULL"
    if isinstance(t, types.ArrayType):
        return "[" + ", ".join(show(v, t.elementType) for v in value) + "]"
    if isinstance(t, types.MapType):
        return "{" + ", ".join(sorted(f"{show(k, t.keyType)}: {show(v, t.valueType)}" for k, v in value.items())) + "}"
    if isinstance(t, types.StructType):
        return "(" + show_row(value, t) + ")"
    if isinstance(value, str):
        return "'" + value.translate({10: r"\n", 13: r"\r", 9: r"\t", 0: r"\0"}) + "'"
    if isinstance(value, (bytes, bytearray)):
        return "0x" + value.hex()
    if isinstance(value, float):
        if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
        return "%.*g" % (7 if isinstance(t, types.FloatType) else 14, value or 0.0)
    if isinstance(value, decimal.Decimal):
        return f"{value:.{t.scale}f}"
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds").rstrip("0").rstrip(".")
    return str(value).lower()


def show_row(row, t):
    return ", ".join(show(value, field.dataType) for value, field in zip(row, t.fields))


def answer(spark, case):
    spark.conf.set("spark.sql.session.timeZone", case["zone"])
    try:
        frame = spark.sql(case["query"])
        rows = [show_row(row, frame.schema) for row in frame.collect()]
    except AnalysisException:
        return "refused"
    except (CapturedException, Py4JJavaError):
        return "fails"
    header = ", ".join((f.name + " " if case["named"] else "") + type_name(f.dataType) for f in frame.schema.fields)
    return (header + " => " + " | ".join(sorted(rows) if case["sorted"] else rows)).strip()


def main(tables_path, scratch, answers_path):
    logging.disable(logging.CRITICAL)
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.warehouse.dir": scratch,
        "spark.sql.ansi.enabled": "true",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        # Text that only Spark 2 could read is bad text, not a special error.
        "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    with open(tables_path, encoding="utf-8") as tables:
        for statement in tables.read().split(";\n")[:-1]:
            spark.sql(statement)
    answers = [answer(spark, case) for case in json.load(sys.stdin)]
    spark.stop()
    with open(answers_path, "w", encoding="utf-8") as out:
        json.dump(answers, out)


main(*sys.argv[1:])

"""Reads Delta tables with delta-rs. Takes requests and prints replies, as JSON."""

import datetime
import decimal
import json
import math
import os
import sys

import pyarrow
import pyarrow.compute
from deltalake import DeltaTable, QueryBuilder


def spell_type(t):
    if isinstance(t, str):
        return t
    if t["type"] == "array":
        return f"array<{spell_type(t['elementType'])}>"
    if t["type"] == "map":
        return f"map<{spell_type(t['keyType'])},{spell_type(t['valueType'])}>"
    return "struct<" + ",".join(f"{f['name']}:{spell_type(f['type'])}" for f in t["fields"]) + ">"


def spell(value):
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return "0x" + value.hex()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.timezone.utc).isoformat(" ").removesuffix("+00:00")
    if isinstance(value, list):
        return "[" + ", ".join(map(spell, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(k)}: {spell(v)}" for k, v in value.items()) + "}"
    return str(value)


def sql_literal(value, t):
    """Has the column's exact type, so that DataFusion compares the column uncast."""
    if pyarrow.types.is_decimal(t):
        name = f"Decimal128({t.precision}, {t.scale})"
    elif pyarrow.types.is_timestamp(t):
        name = 'Timestamp(Microsecond, Some("UTC"))'
    elif pyarrow.types.is_integer(t):
        name = f"Int{t.bit_width}"
    else:
        name = {"bool": "Boolean", "float": "Float32", "double": "Float64", "date32[day]": "Date32"}.get(str(t), "Utf8")
    text = spell(value).replace("'", "''")
    return f"arrow_cast('{text}', '{name}')"


def query(table, sql):
    return pyarrow.table(QueryBuilder().register("t", table).execute(sql).read_all())


def lost_rows(table, rows):
    """Looks every plain value up, so that both of the readers skip files by their statistics."""
    lost = []
    dataset = table.to_pyarrow_dataset()
    for field in rows.schema:
        if pyarrow.types.is_nested(field.type) or pyarrow.types.is_binary(field.type):
            continue
        column, values = pyarrow.compute.field(field.name), rows[field.name].to_pylist()
        for value in set(values):
            if isinstance(value, float) and math.isnan(value):
                continue
            if value is None:
                expression, condition = column.is_null(), "IS NULL"
            else:
                expression = column == pyarrow.scalar(value, field.type)
                condition = "= " + sql_literal(value, field.type)
            found = {
                "pyarrow": dataset.to_table(columns=[field.name], filter=expression).num_rows,
                "datafusion": query(table, f'SELECT "{field.name}" FROM t WHERE "{field.name}" {condition}').num_rows,
            }
            lost += [
                f"{reader} found {count} of {values.count(value)} rows where {field.name} is {spell(value)}"
                for reader, count in found.items()
                if count < values.count(value)
            ]
    return lost


def read(request):
    print("reading", request["Location"], file=sys.stderr)
    options = {"AWS_ALLOW_HTTP": "true"} if request["Location"].startswith("s3://") else None
    table = DeltaTable(request["Location"], version=request["Version"], storage_options=options)
    fields = json.loads(table.schema().to_json())["fields"]
    rows = table.to_pyarrow_dataset().to_table(columns=request["Only"])
    columns = [column.to_pylist(maps_as_pydicts="strict") for column in rows.columns]
    return {
        "Version": table.version(),
        "Description": table.metadata().description,
        "Columns": [
            {"Name": f["name"], "Type": spell_type(f["type"]), "Comment": f["metadata"].get("comment")} for f in fields
        ],
        "Files": len(table.file_uris()),
        "Rows": sorted([spell(value) for value in row] for row in zip(*columns)),
        "Lost": lost_rows(table, rows) if request["CheckSkipping"] else [],
    }


print(json.dumps([read(request) for request in json.loads(sys.argv[1])]), flush=True)
os._exit(0)  # pyarrow's threads can abort an orderly exit

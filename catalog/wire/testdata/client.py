"""Uses the endpoint as a Python program would. Arguments: north's URL and the administrator's."""
import datetime as dt
import sys
import threading
import uuid
from decimal import Decimal

import pandas
import psycopg
import sqlalchemy

north, admin = sys.argv[1:]


def check(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def values_come_back_in_both_formats():
    want = (True, -8, 16, 32, 9007199254740993, 2.5e-7, Decimal("-1234567890123456789012345678.0123456789"),
            'é "quoted", back\\slash', b"\x00a\\\xff", dt.date(2025, 2, 3),
            dt.datetime(2025, 2, 3, 20, 5, 6, 789000, dt.timezone.utc), [1, None, 3], ["a b", "NULL", "", None, 'c"\\'],
            {"k": 1}, {"x": 1, "y": ["z"]}, [[1], [2, 3]])
    with psycopg.connect(admin, options="-c TimeZone=Asia/Kolkata") as conn:
        for binary in (False, True):
            check(conn.execute("SELECT * EXCLUDE (single) FROM lab.kinds", binary=binary).fetchone(), want)
        sent = (True, 7, 2**40, 2**70, 1.5, Decimal("1.250"), "it's", b"\x00\xff", dt.date(2025, 1, 2), dt.time(3, 4, 5),
                dt.datetime(2025, 1, 2, 3, 4), dt.datetime(2025, 1, 2, 3, 4, tzinfo=dt.timezone.utc),
                dt.timedelta(days=2, seconds=3), uuid.uuid4(), [1, None, 2], None)
        for placeholder in ("%t", "%b"):
            check(conn.execute("SELECT " + ", ".join([placeholder] * len(sent)), sent).fetchone(), sent)


def statements_are_prepared_cancelled_and_fetched():
    with psycopg.connect(north) as conn:
        for _ in range(8):  # prepared by name from the fifth time on
            check(conn.execute("SELECT amount * %s FROM sales_north WHERE customer = ANY(%s)", (2, ["22", "x"])).fetchall(),
                  [(Decimal("40.50"),)])
        with conn.cursor("named") as cursor:
            cursor.execute("SELECT * FROM range(%s)", (250,))
            check(sum(n for n, in cursor), 31125)
        timer = threading.Timer(0.5, conn.cancel_safe)
        timer.start()
        try:
            conn.execute("SELECT max(hash(i)) FROM range(10000000000000) t(i)")
            raise AssertionError("the query was not cancelled")
        except psycopg.errors.QueryCanceled:
            conn.rollback()
        try:
            conn.execute("SELECT * FROM gold.sales_south")
            raise AssertionError("another region's view was read")
        except psycopg.errors.UndefinedTable:
            conn.rollback()


def tables_are_reflected(driver):
    engine = sqlalchemy.create_engine(north.replace("postgresql:", f"postgresql+{driver}:"))
    inspector = sqlalchemy.inspect(engine)
    check(inspector.get_schema_names(), ["gold", "information_schema"])
    check((inspector.get_table_names("gold"), inspector.get_view_names("gold")), ([], ["sales_north"]))
    check((inspector.get_materialized_view_names("gold"), inspector.get_sequence_names("gold")), ([], []))
    check((inspector.has_table("sales_north", "gold"), inspector.has_table("sales_south", "gold")), (True, False))
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, schema="gold", views=True)
    check(list(metadata.tables), ["gold.sales_north"])
    sales = metadata.tables["gold.sales_north"]
    check(sales.comment, "North's @sales")
    check([f"{c.name} {c.type}" for c in sales.columns],
          ["id BIGINT", "region TEXT", "customer TEXT", "amount NUMERIC(10, 2)", "day DATE"])
    query = sqlalchemy.select(sqlalchemy.func.sum(sales.c.amount)).where(sales.c.day > dt.date(2025, 1, 1), sales.c.region.like("n%"))
    check(pandas.read_sql(query, engine).iloc[0, 0], 20.25)
    check(pandas.read_sql_table("sales_north", engine, schema="gold").sort_values("id")["amount"].tolist(), [10.5, 20.25])
    check(pandas.read_sql("SELECT count(*) FROM sales_north", engine).to_dict("records"), [{"count": 2}])

    engine = sqlalchemy.create_engine(admin.replace("postgresql:", f"postgresql+{driver}:"))
    kinds = sqlalchemy.Table("kinds", sqlalchemy.MetaData(), schema="lab", autoload_with=engine)
    check([type(c.type).__name__ for c in kinds.columns],
          "BOOLEAN SMALLINT SMALLINT INTEGER BIGINT REAL DOUBLE_PRECISION NUMERIC TEXT BYTEA DATE TIMESTAMP ARRAY ARRAY JSON JSON JSON".split())
    check(pandas.read_sql_table("kinds", engine, schema="lab")["large"][0], 9007199254740993)


values_come_back_in_both_formats()
statements_are_prepared_cancelled_and_fetched()
tables_are_reflected("psycopg")
tables_are_reflected("psycopg2")

SELECT key, count(*), sum(amount), max(amount) FROM '${.Landing}/*.parquet' GROUP BY key

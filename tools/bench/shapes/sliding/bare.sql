SELECT epoch_ms(taken_at) // 60000 - back, sensor, count(*), avg(value) FROM '${.Landing}/*.parquet', range(10) AS slides(back) GROUP BY ALL

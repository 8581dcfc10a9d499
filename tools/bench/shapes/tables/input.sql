COPY (SELECT id, 'Customer ' || id % 9973 AS name, id % 50 AS region, 0::BIGINT AS hops FROM range(100000) AS ids(id)) TO '${.Landing}/all.parquet';

-- Ten files, each with a row for every key.
${range $n := 10}
COPY (SELECT 'key ' || hash(id) AS key, ${$n} AS amount FROM range(${$.Size}) AS ids(id)) TO '${$.Landing}/${$n}.parquet';
${end}

-- Payments come in the opposite order to their orders, and no row ever expires.
${range $n := 10}
COPY (SELECT (hash(id) >> 1)::BIGINT AS id, 'Customer ' || id AS customer FROM range(${$n} * ${$.Size} // 10, (${$n} + 1) * ${$.Size} // 10) AS ids(id))
TO '${$.Landing}/orders${$n}.parquet';
COPY (SELECT (hash(id) >> 1)::BIGINT AS id, id AS amount FROM range((9 - ${$n}) * ${$.Size} // 10, (10 - ${$n}) * ${$.Size} // 10) AS ids(id))
TO '${$.Landing}/payments${$n}.parquet';
${end}

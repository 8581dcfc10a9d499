COPY (
  SELECT id${range $n := 100}, (hash(id, ${$n}) % 100000)::INT AS count${$n}, (hash(id, ${$n}) % 100000) / 100 AS price${$n},
    'label ' || hash(id, ${$n}) % 1000 AS label${$n}, DATE '2025-01-01' + ((id + ${$n}) % 365)::INT AS day${$n},
    (id + ${$n}) % 2 = 0 AS flag${$n}${end}
  FROM range(${.Size}) AS ids(id)
) TO '${.Landing}' (FORMAT csv, FILE_SIZE_BYTES '16MB');

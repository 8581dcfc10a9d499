-- A line has 200 bytes, on average.
COPY (
  SELECT id, 'Customer ' || id % 99991 AS name, DATE '2025-01-01' + (id % 365)::INT AS day, (id % 100000)::INT AS amount,
    hash(id)::TEXT || ' left at the front desk' AS note,
    'Parcels that nobody collects within fourteen days go back to the sender, who pays for the return. Keep this slip. Desk ' || id % 1000 AS terms
  FROM range(${.Size}) AS ids(id)
) TO '${.Landing}/all.csv';

SELECT count(DISTINCT id) = ${.Size} AND count(*) = ${.Size} AND count(day99) = ${.Size} AND count(_rescued_data) = 0
  AND count_if(flag99) = ${.Size} // 2
FROM ${.Name}.main.result

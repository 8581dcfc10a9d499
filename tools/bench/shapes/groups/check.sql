SELECT count(*) = ${.Size} AND bool_and(events = 10 AND total = 45 AND most = 9) FROM ${.Name}.main.result

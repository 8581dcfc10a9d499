SELECT count(*) = 100000 AND bool_and(hops = ${.Size}) FROM ${.Name}.main.result

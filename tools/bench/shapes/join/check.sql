SELECT count(*) = ${.Size} AND bool_and(customer = 'Customer ' || amount) FROM ${.Name}.main.result

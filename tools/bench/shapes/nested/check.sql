SELECT count(city) = 3 * ${.Size} AND sum(quantity) = 6 * ${.Size} FROM ${.Name}.main.result

SELECT sum(readings) = 10 * ${.Size} FROM ${.Name}.main.result

SELECT count(*) = ${.Size} AND sum(version) = ${.Size} FROM ${.Name}.main.result

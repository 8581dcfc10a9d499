SELECT count(*) = ${.Size} AND sum(id) = ${.Size}::BIGINT * (${.Size} - 1) // 2 FROM ${.Name}.main.result

SELECT sum(clicks) = ${.Size} AND count(*) = ${.Size} // 10 FROM ${.Name}.main.result

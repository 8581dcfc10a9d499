FROM '${.Landing}/orders*.parquet' JOIN '${.Landing}/payments*.parquet' USING (id)

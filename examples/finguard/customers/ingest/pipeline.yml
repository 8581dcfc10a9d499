# Store the customer database's URL first:
#   sluice secret put finguard postgres
name: customers_ingest
catalog: finguard
schema: bronze

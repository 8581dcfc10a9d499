name: customers_silver
catalog: finguard
schema: silver

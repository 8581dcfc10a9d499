# Card transactions from Kafka, checked against spending limits and a watchlist.
# Run the job in customers/ first, and store the mail server's address:
#   sluice secret put finguard smtp
name: finguard
catalog: finguard
schema: bronze
mode: continuous
configuration:
  brokers: localhost:9092
  topic: credit_card_transactions
  watchlist: ./watchlist
  sender: alerts@example.com

# Weather readings from Azure Event Hubs, kept current for a live BI report.
# Store the namespace's connection string first:
#   sluice secret put weather eventhubs
name: weather
catalog: weather
schema: bronze
mode: continuous
configuration:
  event_hub: weather

# Daily trip exports become one current view for each regional team.
name: goodcabs
catalog: transportation
schema: bronze
mode: triggered
schedule: {cron: "30 23 * * *", timezone: Asia/Kolkata}
configuration:
  landing: ./landing # holds city/ and trips/; s3://bucket/prefix works alike
  start_date: "2025-01-01"
  end_date: "2025-12-31"

# Deploy ingest/ and silver/ before this job.
name: customers
schedule: {cron: "0 2 * * *", timezone: Asia/Kolkata}
tasks:
  - name: ingest
    pipeline: customers_ingest
    retries: 2
  - name: silver
    pipeline: customers_silver
    depends_on: [ingest]

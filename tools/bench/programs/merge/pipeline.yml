name: merge
catalog: merge
schema: main
configuration:
  landing: ./landing
  scd: "1"

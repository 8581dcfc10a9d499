name: starter
catalog: starter
schema: bronze # for names that have none
mode: triggered # or continuous
configuration:
  landing: ./landing # s3://bucket/prefix works alike

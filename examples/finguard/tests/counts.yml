# A minute is counted once the watermark, five minutes behind, has passed it.
steps:
  - given:
      silver.transactions:
        - {transaction_id: T1, transaction_timestamp: 2025-06-01 10:00:10}
        - {transaction_id: T2, transaction_timestamp: 2025-06-01 10:00:50}
    expect:
      gold.transaction_count_by_minute: []

  - given:
      silver.transactions:
        - {transaction_id: T3, transaction_timestamp: 2025-06-01 10:06:30}
    expect:
      gold.transaction_count_by_minute:
        - {window_start: 2025-06-01 10:00:00, transaction_count: 2}

  - given:
      silver.transactions:
        - {transaction_id: T4, transaction_timestamp: 2025-06-01 10:00:30}
    expect:
      gold.transaction_count_by_minute:
        - {window_start: 2025-06-01 10:00:00, transaction_count: 2}
    quarantine:
      gold.transaction_count_by_minute:
        - {transaction_timestamp: 2025-06-01 10:00:30}

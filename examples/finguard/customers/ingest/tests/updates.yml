# The copy has each customer as last updated, in whatever order the versions come.
steps:
  - given:
      read_postgres:
        - {customer_id: C1, card_number: "4000111122223333", transaction_limit: 1000, update_timestamp: 2025-06-01 10:00:00}
        - {customer_id: C2, transaction_limit: 2000, update_timestamp: 2025-06-01 10:00:00}
  - given:
      read_postgres:
        - {customer_id: C1, transaction_limit: 500, update_timestamp: 2025-06-02 10:00:00}
        - {customer_id: C2, transaction_limit: 1, update_timestamp: 2025-05-01 10:00:00}
    expect:
      customers:
        - {customer_id: C1, transaction_limit: 500}
        - {customer_id: C2, transaction_limit: 2000}

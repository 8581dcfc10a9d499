# A listing also catches the card's payments of the five minutes before it.
steps:
  - given:
      silver.customers:
        - {customer_id: C1, first_name: Asha, last_name: Rao, email: asha@example.com}
      silver.transactions:
        - &payment {transaction_id: T1, customer_id: C1, card_number: "4000111122223333", transaction_timestamp: 2025-06-01 09:54:00}
        - {<<: *payment, transaction_id: T2, transaction_timestamp: 2025-06-01 09:57:00}
        - {<<: *payment, transaction_id: T3, card_number: "4000999988887777", transaction_timestamp: 2025-06-01 09:58:00}
    expect:
      fraud_card_mail: []

  - given:
      read_files(watchlist):
        - {watchlist_id: w1, entity_id: "4000111122223333", risk_level: high, effective_from: 01-Jun-2025 10:00:00}
    expect:
      fraud_card_mail:
        - {alert_id: FRAUD-T2-W1, customer_name: Asha Rao, risk_level: HIGH}

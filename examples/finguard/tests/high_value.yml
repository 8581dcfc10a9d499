# From the topic to the mail: a payment is judged by the limit that held when it came.
steps:
  - given:
      silver.customers:
        - &asha {customer_id: C1, first_name: Asha, last_name: Rao, email: asha@example.com, transaction_limit: 1000}
      read_kafka:
        - value: &payment {transaction_id: T1, customer_id: C1, card_number: "4000111122223333", merchant_id: M1, amount: 1500.50}
        - value: {<<: *payment, transaction_id: T2, amount: 1000}
        - value: not JSON
    expect:
      high_value_mail:
        - {alert_id: ALERT-T1, customer_email: asha@example.com, card_last_four: "3333", amount: 1500.50}
    quarantine:
      silver.transactions:
        - {kafka_offset: 2}

  - given:
      silver.customers:
        - {<<: *asha, transaction_limit: 500}
      read_kafka:
        - value: {<<: *payment, transaction_id: T3, amount: 600}
    expect:
      high_value_mail:
        - {alert_id: ALERT-T1, transaction_limit: 1000}
        - {alert_id: ALERT-T3, transaction_limit: 500}

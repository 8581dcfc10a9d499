given:
  bronze.customers:
    - {customer_id: C1, card_number: "4000111122223333", account_open_date: "2021-03-04"}
    - {customer_id: null, account_open_date: "2022-01-01"}
expect:
  customers:
    - {customer_id: C1, account_open_date: 2021-03-04}
quarantine:
  customers:
    - {reason: expectation valid_customer_id, account_open_date: 2022-01-01}

# Each step gives some input, runs the pipeline once, and says what the tables then hold.
# Only the columns named are compared, and rows may come in any order.
steps:
  - given:
      read_files(landing):
        - {order_id: 1, order_date: 2025-03-01, product: Kettle, amount: 30}
        - {order_id: 2, order_date: 2025-03-01, product: Mug, amount: -5}
    expect:
      silver.orders:
        - {order_id: 1, product: kettle}
    quarantine:
      silver.orders:
        - {order_id: 2, reason: expectation positive_amount}

  - given:
      read_files(landing):
        - {order_id: 3, order_date: 2025-03-01, product: Mug, amount: 6.25}
    expect:
      gold.daily_sales:
        - {order_date: 2025-03-01, orders: 2, revenue: 36.25}

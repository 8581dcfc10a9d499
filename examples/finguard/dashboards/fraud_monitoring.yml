title: Fraud Monitoring
description: Card transactions and the alerts that they raise
refresh: 2s

filters:
  - name: channel
    label: Channel
    values: [ATM, MOBILE, ONLINE, POS]
  - name: country
    label: Country
    sql: SELECT DISTINCT country FROM silver.transactions ORDER BY country

# Alerts do not record the channel, so only the country narrows them.
tiles:
  - title: Alerts today
    type: counter
    sql: |
      SELECT count(*)
      FROM (FROM gold.high_value_transactions_alert UNION ALL BY NAME FROM gold.fraud_card_alert)
      WHERE alert_timestamp >= date_trunc('day', now()) AND ($country IS NULL OR country = $country)

  - title: Transactions today
    type: counter
    sql: |
      SELECT count(*) FROM silver.transactions
      WHERE transaction_timestamp >= date_trunc('day', now())
        AND ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)

  - title: Mean amount
    type: counter
    unit: INR
    decimals: 0
    sql: |
      SELECT avg(amount) FROM silver.transactions
      WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)

  - title: Customers with a risk score over 70
    type: counter
    sql: SELECT count(*) FROM silver.customers WHERE risk_score > 70

  - title: Transactions a minute, in the last hour
    type: line
    sql: |
      SELECT make_timestamptz(minutes * 60000000) AS minute, count(*) AS transactions
      FROM (SELECT epoch_us(transaction_timestamp) // 60000000 AS minutes, * FROM silver.transactions)
      WHERE transaction_timestamp >= date_trunc('minute', now()) - INTERVAL 1 HOUR
        AND transaction_timestamp < date_trunc('minute', now())
        AND ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)
      GROUP BY minutes ORDER BY minute

  - title: Alerts an hour, in the last day
    type: line
    sql: |
      WITH alerts AS (
        SELECT date_trunc('hour', alert_timestamp) AS hour, count(*) AS alerts
        FROM (FROM gold.high_value_transactions_alert UNION ALL BY NAME FROM gold.fraud_card_alert)
        WHERE alert_timestamp > now() - INTERVAL 25 HOUR AND ($country IS NULL OR country = $country)
        GROUP BY hour)
      SELECT hour, coalesce(alerts, 0) AS alerts
      FROM (SELECT date_trunc('hour', now()) - to_hours(range) AS hour FROM range(24))
      LEFT JOIN alerts USING (hour) ORDER BY hour

  - title: Top 10 customers by alerts
    type: bar
    horizontal: true
    width: 4
    sql: |
      SELECT coalesce(any_value(customer_name), customer_id) AS customer, count(*) AS alerts
      FROM (FROM gold.high_value_transactions_alert UNION ALL BY NAME FROM gold.fraud_card_alert)
      WHERE $country IS NULL OR country = $country
      GROUP BY customer_id ORDER BY alerts DESC, customer LIMIT 10

  - title: Top 10 merchants
    type: bar
    horizontal: true
    width: 4
    sql: |
      SELECT merchant_name, count(*) AS transactions FROM silver.transactions
      WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)
      GROUP BY merchant_name ORDER BY transactions DESC, merchant_name LIMIT 10

  - title: Amount by merchant category
    type: bar
    horizontal: true
    width: 4
    unit: INR
    sql: |
      SELECT merchant_category, sum(amount) AS total FROM silver.transactions
      WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)
      GROUP BY merchant_category ORDER BY total DESC

  - title: Alerts by type
    type: pie
    sql: |
      SELECT if(alert_type = 'HIGH_VALUE_TRANSACTION', 'Above the limit', 'Listed card') AS type, count(*) AS alerts
      FROM (FROM gold.high_value_transactions_alert UNION ALL BY NAME FROM gold.fraud_card_alert)
      WHERE $country IS NULL OR country = $country
      GROUP BY type ORDER BY type

  - title: Domestic and international
    type: pie
    sql: |
      SELECT unnest(['Domestic', 'International']) AS reach, unnest([total - abroad, abroad]) AS transactions
      FROM (
        SELECT count(*) AS total, count(*) FILTER (is_international) AS abroad FROM silver.transactions
        WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country))
      WHERE total > 0

  - title: Transactions by channel
    type: pie
    sql: |
      SELECT payment_channel, count(*) AS transactions FROM silver.transactions
      WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)
      GROUP BY payment_channel ORDER BY payment_channel

  - title: Transactions by country
    type: bar
    sql: |
      SELECT country, count(*) AS transactions FROM silver.transactions
      WHERE ($channel IS NULL OR payment_channel = $channel) AND ($country IS NULL OR country = $country)
      GROUP BY country ORDER BY transactions DESC

  - title: Watchlist by risk level
    type: bar
    sql: |
      SELECT risk_level, count(*) AS listings FROM silver.fraud_watchlist
      GROUP BY risk_level ORDER BY list_position(['LOW', 'MEDIUM', 'HIGH', 'CRITICAL'], risk_level)

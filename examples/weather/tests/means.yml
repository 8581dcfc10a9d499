# The means cover all readings so far, and a reading with no city is quarantined.
steps:
  - given:
      read_eventhubs:
        - value: {city: Pune, temperature: 30, humidity: 40, timestamp: "2025-06-01 10:00:00"}
        - value: {city: Pune, temperature: 31, humidity: 50, timestamp: "2025-06-01 10:01:00"}
        - value: {temperature: 99}
    expect:
      gold.gold_data:
        - {city: Pune, avg_temperature: 30.5, avg_humidity: 45, reading_count: 2}
    quarantine:
      silver.silver_data:
        - {reason: expectation has_city, temperature: 99}

  - given:
      read_eventhubs:
        - value: {city: Pune, temperature: 35}
        - value: {city: Leh, temperature: -2}
    expect:
      gold.gold_data:
        - {city: Pune, avg_temperature: 32, reading_count: 3}
        - {city: Leh, avg_temperature: -2, reading_count: 1}

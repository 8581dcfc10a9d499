-- A window's row appears once the watermark has passed its end.
CREATE OR REFRESH STREAMING TABLE gold.transaction_count_by_minute
COMMENT 'Transactions in each minute'
AS SELECT window.start AS window_start, window.end AS window_end, count(*) AS transaction_count
FROM STREAM silver.transactions WATERMARK transaction_timestamp DELAY OF INTERVAL 5 MINUTES
GROUP BY window(transaction_timestamp, '1 minute');

CREATE OR REFRESH STREAMING TABLE gold.transaction_count_by_minute_sliding_window
COMMENT 'Transactions in five minutes, every minute'
AS SELECT window.start AS window_start, window.end AS window_end, count(*) AS transaction_count
FROM STREAM silver.transactions WATERMARK transaction_timestamp DELAY OF INTERVAL 5 MINUTES
GROUP BY window(transaction_timestamp, '5 minutes', '1 minute');

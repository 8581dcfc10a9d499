CREATE OR REFRESH STREAMING TABLE result AS
SELECT window.start, sensor, count(*) AS readings, avg(value) AS mean
FROM STREAM read_files('${.Landing}') WATERMARK taken_at DELAY OF INTERVAL 1 MINUTE
GROUP BY window(taken_at, '10 minutes', '1 minute'), sensor;

CREATE OR REFRESH STREAMING TABLE result AS
SELECT session_window.start, visitor, count(*) AS clicks
FROM STREAM read_files('${.Landing}') WATERMARK clicked_at DELAY OF INTERVAL 1 MINUTE
GROUP BY session_window(clicked_at, '5 minutes'), visitor;

CREATE OR REFRESH STREAMING TABLE result AS
SELECT key, count(*) AS events, sum(amount) AS total, max(amount) AS most FROM STREAM read_files('${.Landing}') GROUP BY key;

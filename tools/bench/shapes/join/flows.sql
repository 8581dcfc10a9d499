CREATE OR REFRESH STREAMING TABLE result AS
SELECT o.id, o.customer, p.amount
FROM STREAM read_files('${.Landing}/orders*', maxFilesPerTrigger => 1) o
JOIN STREAM read_files('${.Landing}/payments*', maxFilesPerTrigger => 1) p ON o.id = p.id;

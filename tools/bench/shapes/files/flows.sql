CREATE OR REFRESH STREAMING TABLE result AS SELECT * FROM STREAM read_files('${.Landing}', format => 'csv');

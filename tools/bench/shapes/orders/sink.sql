CREATE SINK receiver ${.Sink};
CREATE FLOW send AS INSERT INTO receiver BY NAME SELECT * FROM STREAM read_files('${.Landing}');

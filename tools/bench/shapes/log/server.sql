CREATE TABLE ${.Name} AS SELECT id, 'Account ' || id AS name, 0 AS version FROM generate_series(0::bigint, ${.Size} - 1) AS id;
ALTER TABLE ${.Name} ADD PRIMARY KEY (id);

-- As many changes as rows: half are updates, a quarter deletes and a quarter inserts.
UPDATE ${.Name} SET version = 1 WHERE id % 4 < 2;
DELETE FROM ${.Name} WHERE id % 4 = 2;
INSERT INTO ${.Name} SELECT -id, 'New account ' || id, 2 FROM generate_series(1, ${.Size} / 4) AS id;

CREATE TEMPORARY VIEW texts AS
SELECT * FROM VALUES
  ('Spark SQL', 'a', 2), ('  pad me ', ' ', -2), ('', '', 0), ('straße Ünï,日本', ',', 1), ('a,b,,c', ',', 9), (NULL, 'a', 1), ('x', NULL, NULL)
AS t(s, p, n);

CREATE TEMPORARY VIEW numbers AS
SELECT * FROM VALUES
  (7, 2L, 2.5D, 1.5F, 12.35, 3.000, 5Y),
  (-7, 3L, -2.5D, -0.1F, -12.35, 0.007, -5Y),
  (0, -5000000000L, 0.0D, 0.0F, 0.00, -999.999, 0Y),
  (1250, 4L, 1234567.891D, 100000.25F, 99999.99, 1.005, 127Y),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL)
AS t(i, l, d, f, m, r, b);

CREATE TEMPORARY VIEW doubles AS
SELECT * FROM VALUES
  (1.005D), (0.285D), (-0.5D), (1e7), (1.25e-4), (-1.5e300), (123456789012.5D), (double('NaN')), (double('Infinity')), (double('-Infinity')), (NULL)
AS t(d);

CREATE TEMPORARY VIEW times AS
SELECT * FROM VALUES
  (DATE '2024-01-31', TIMESTAMP '2024-01-31 13:05:09.123456', 1),
  (DATE '2024-02-29', TIMESTAMP '2024-03-10 06:59:59', -13),
  (DATE '2021-01-03', TIMESTAMP '2024-11-03 06:30:00', 0),
  (DATE '1969-12-31', TIMESTAMP '1969-12-31 23:59:59.5', 400),
  (DATE '2025-12-29', TIMESTAMP '2024-11-02 05:30:00', 12),
  (NULL, NULL, NULL)
AS t(d, t, n);

CREATE TEMPORARY VIEW number_texts AS
SELECT * FROM VALUES
  ('12'), (' -3 '), ('+007'), ('1.75'), ('1e2'), ('.5'), ('1_000'), ('0x1F'), ('1,000'), ('2.5d'), ('NaN'), ('-inf'), ('3000000000'), ('yes'), ('F'), (''), (NULL)
AS t(s);

CREATE TEMPORARY VIEW time_texts AS
SELECT * FROM VALUES
  ('2024-03-05'), ('2024-3-5'), ('2024'), ('2024-03'), (' 2024-03-05 '), ('2024-03-05 7:08'), ('2024-03-05T07:08:09'), ('2024-03-05T07:08:09Z'),
  ('2024-03-05 07:08:09.1234567'), ('2024-03-05T07:08:09+05:30'), ('2024-03-05 07:08:09 -0800'), ('2024-03-05 07:08:09 Asia/Tokyo'),
  ('2024-03-05 07:08:09 UTC'), ('2024-11-03 01:30:00'), ('2024-03-10 02:30:00'), ('2024-03-05 07'), ('2024-03-05 07:08:09 PM'),
  ('2024-02-30'), ('2024-03-05 24:00:00'), ('2024/03/05'), ('05-03-2024'), ('20240305'), ('infinity'), (''), (NULL)
AS t(s);

CREATE TEMPORARY VIEW arrays AS
SELECT * FROM VALUES
  (array(3, 1, 2, 1), array(1, 4), 1, array('b', 'a'), map('a', 1, 'b', 2), named_struct('x', 1, 'y', 'one')),
  (array(2, NULL, 5, NULL), array(NULL, 7), 7, array('x', NULL, ''), map('a', NULL), named_struct('x', NULL, 'y', NULL)),
  (array(), array(1), 2, array(), map(), named_struct('x', 3, 'y', '')),
  (array(9), NULL, NULL, array(NULL), map('c', 3), NULL),
  (NULL, array(1), 1, NULL, NULL, NULL)
AS t(a, b, n, w, m, s);

CREATE TEMPORARY VIEW documents AS
SELECT * FROM VALUES
  ('{"a": 1, "b": "x\\"y", "c": [1, 2], "d": {"e": 1.5, "f": true}, "t": "2024-03-05T07:08:09Z"}'),
  ('{"a": "1", "b": 2, "c": [], "d": {"e": 7, "f": "true"}, "t": 1700000000}'),
  ('{"a": 1.5, "b": {"k": [1, null]}, "c": null, "d": {"e": "1.5"}, "t": "soon"}'),
  ('{"A": 1, "b": null, "a": 3000000000, "t": "2024-03-05"}'),
  ('{"a": '), ('{}'), (''), (NULL)
AS t(j);

CREATE TEMPORARY VIEW staff AS
SELECT * FROM VALUES
  (1, 'Ann', 10, 100.50, 4.5D, DATE '2020-01-15', array('go', 'sql')),
  (2, 'Bo', 10, 200.00, NULL, DATE '2021-06-01', array('sql')),
  (3, 'Cy', 20, 200.00, 3.0D, DATE '2021-06-03', array()),
  (4, 'Di', 20, NULL, 1.0D, DATE '2022-12-31', NULL),
  (5, NULL, NULL, 50.25, 9.5D, NULL, array('r')),
  (6, 'Bo', 20, 75.01, 3.0D, DATE '2021-06-04', array('go'))
AS t(id, name, team, pay, score, hired, skills);

CREATE TEMPORARY VIEW teams AS
SELECT * FROM VALUES (10L, 'red'), (20L, 'blue'), (30L, 'green') AS t(team, colour);

CREATE TEMPORARY VIEW events AS
SELECT * FROM VALUES
  ('a', TIMESTAMP '2024-01-01 12:05:00', 1), ('a', TIMESTAMP '2024-01-01 12:09:59.999999', 2), ('a', TIMESTAMP '2024-01-01 12:10:00', 3),
  ('a', TIMESTAMP '2024-01-01 12:10:00', 4), ('a', TIMESTAMP '2024-01-01 12:15:00', 5), ('a', TIMESTAMP '2024-01-01 12:31:00', 6),
  ('b', TIMESTAMP '2024-01-01 12:07:00', 7), ('b', TIMESTAMP '1969-12-31 23:59:59', 8), ('b', NULL, 9)
AS t(k, ts, v);

CREATE TEMPORARY VIEW read_kafka AS
SELECT * FROM VALUES
  (binary('{"id": 7, "Place": {"city": "São Paulo", "tags": ["a", "b"]}}'), 0, 41L, TIMESTAMP '2024-01-01 00:00:00', DATE '2024-01-02', named_struct('file_path', '/in/a.json'))
AS t(value, partition, offset, timestamp, date, _metadata);

CREATE TEMPORARY FUNCTION with_tax(amount DECIMAL(10,2), rate DOUBLE) RETURNS DECIMAL(12,2) RETURN amount * (1 + rate);

CREATE TEMPORARY FUNCTION initials(name STRING) RETURN upper(left(name, 1)) || '.';

CREATE TEMPORARY FUNCTION label(name STRING, n INT) RETURNS STRING RETURN concat(initials(name), n, name);

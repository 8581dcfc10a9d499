CREATE OR REFRESH STREAMING TABLE orders AS SELECT * FROM STREAM read_files('${.Landing}', format => 'json');

CREATE OR REFRESH STREAMING TABLE result AS
SELECT id, city, item.sku, item.quantity FROM (SELECT id, customer.address.city AS city, explode(items) AS item FROM STREAM orders);

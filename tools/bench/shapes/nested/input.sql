COPY (
  SELECT id, {'name': 'Customer ' || id % 9973, 'address': {'city': 'City ' || id % 97, 'place': {'x': id % 360 / 2, 'y': id % 180 / 2}}} AS customer,
    [{'sku': 'S' || (id + n) % 5003, 'quantity': n, 'tags': ['new', 'tag' || id % 7]} FOR n IN [1, 2, 3]] AS items
  FROM range(${.Size}) AS ids(id)
) TO '${.Landing}' (FORMAT json, FILE_SIZE_BYTES '16MB');

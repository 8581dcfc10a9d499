-- A chain, in which each table reads the one before it.
${$source := printf "read_files('%s')" .Landing}
${range $n := .Size}
CREATE OR REFRESH STREAMING TABLE hop${$n} AS SELECT id, name, region, hops + 1 AS hops FROM STREAM ${$source};
${$source = printf "hop%d" $n}
${end}
CREATE VIEW result AS SELECT * FROM ${$source};

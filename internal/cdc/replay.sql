WITH __sluice_events AS ({{.Events}}),
-- A key's life starts anew at each delete, and nothing before a truncate counts.
__sluice_lives AS (
    SELECT *, count(*) FILTER (e.__sluice_deletes) OVER (
        PARTITION BY {{.Keys}} ORDER BY {{.Order}} NULLS FIRST, e.__sluice_arrival) AS __sluice_life
    FROM __sluice_events e
    WHERE NOT e.__sluice_truncates AND NOT EXISTS (
        FROM __sluice_events t WHERE t.__sluice_truncates AND ({{.Before}}
            OR NOT {{.After}} AND e.__sluice_arrival < t.__sluice_arrival))),
-- The key's state after each sequence value; SCD 1 needs only the last.
__sluice_states AS (
    SELECT {{.Filled}}, __sluice_sequence, __sluice_deletes
    FROM __sluice_lives
    WINDOW life AS (PARTITION BY {{.Keys}}, __sluice_life, __sluice_deletes ORDER BY {{.Order}} NULLS FIRST, __sluice_arrival)
    QUALIFY row_number() OVER (
        PARTITION BY {{.Keys}}{{if .History}}, __sluice_sequence{{end}}
        ORDER BY {{.Order}} DESC NULLS LAST, __sluice_arrival DESC) = 1)
{{- if .History}},
__sluice_marked AS (
    SELECT *, __sluice_deletes OR lag(__sluice_deletes, 1, true) OVER past
        OR row({{.Tracked}}) IS DISTINCT FROM lag(row({{.Tracked}})) OVER past AS __sluice_starts
    FROM __sluice_states
    WINDOW past AS (PARTITION BY {{.Keys}} ORDER BY {{.Order}}))
-- A version has the values of its last state.
SELECT {{.Columns}},
    last_value(CASE WHEN __sluice_starts THEN __sluice_sequence END IGNORE NULLS) OVER past AS __START_AT,
    lead(__sluice_sequence) OVER past AS __END_AT
FROM __sluice_marked
WINDOW past AS (PARTITION BY {{.Keys}} ORDER BY {{.Order}})
QUALIFY lead(__sluice_starts, 1, true) OVER past AND NOT __sluice_deletes
{{- else}}
SELECT {{.Columns}} FROM __sluice_states WHERE NOT __sluice_deletes
{{- end}}

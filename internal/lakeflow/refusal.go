package lakeflow

import "regexp"

// refusals gives, for each phrase that Sluice knows but does not support, what to
// write instead. No phrase of one table starts another.
type refusals map[string]string

const (
	useGrant    = "access is not part of a pipeline's files: use `sluice grant`, `sluice revoke` or `sluice sql`"
	useCreate   = "a pipeline's files only declare datasets: write CREATE OR REFRESH MATERIALIZED VIEW name AS query"
	useCDC      = "to update or delete rows, feed a streaming table with CREATE FLOW name AS AUTO CDC INTO table"
	useEdit     = "change or remove the dataset's CREATE statement, and deploy again"
	useQuery    = "compute the value in the query"
	useSchedule = "set schedule or mode in pipeline.yml"
	automatic   = "tables are refreshed, compacted and vacuumed without it"
)

var (
	statementRefusals = refusals{
		"GRANT": useGrant, "REVOKE": useGrant, "DENY": useGrant,
		"SELECT": useCreate, "WITH": useCreate, "SHOW": useCreate, "DESCRIBE": useCreate,
		"MERGE": useCDC, "UPDATE": useCDC, "DELETE": useCDC, "TRUNCATE": useCDC,
		"ALTER": useEdit, "DROP": useEdit, "COMMENT ON": useEdit,
		"OPTIMIZE": automatic, "VACUUM": automatic, "REFRESH": automatic,
		"INSERT":    "write CREATE FLOW name AS INSERT INTO table BY NAME query",
		"COPY INTO": "write CREATE OR REFRESH STREAMING TABLE name AS SELECT * FROM STREAM read_files(path)",
		"USE":       "set catalog and schema in pipeline.yml, or qualify the names",
		"DECLARE":   "write SET name = value, and use it as ${name}",
	}
	createRefusals = refusals{
		"TABLE":            "write CREATE OR REFRESH STREAMING TABLE, or CREATE OR REFRESH MATERIALIZED VIEW",
		"EXTERNAL":         "read outside files with read_files(path)",
		"GLOBAL TEMPORARY": "write CREATE VIEW to share a view between pipelines",
		"STREAMING VIEW":   "a view of a stream is written CREATE TEMPORARY VIEW",
		"CATALOG":          "the catalog in pipeline.yml is made on the first deploy",
		"SCHEMA":           "a schema is made when a dataset names it",
		"DATABASE":         "a schema is made when a dataset names it",
		"VOLUME":           "give read_files a folder or an s3:// path",
	}
	clauseRefusals = refusals{
		"LOCATION":                          "leave it out: tables are kept in the warehouse, and DESCRIBE DETAIL shows where",
		"SCHEDULE":                          useSchedule,
		"TRIGGER":                           useSchedule,
		"DEFAULT COLLATION":                 "compare lower(column) instead",
		"CLUSTERED BY":                      "write CLUSTER BY, or leave it out",
		"OPTIONS":                           "give options to the source, as in read_files(path, name => value)",
		"USING":                             "leave it out: every table is a Delta table",
		"REFRESH POLICY FULL":               "leave it out: a refresh gives the result of a full one either way",
		"REFRESH POLICY INCREMENTAL STRICT": "write REFRESH POLICY INCREMENTAL; the event log says which way each refresh went",
	}
	columnRefusals = refusals{
		"GENERATED": useQuery,
		"DEFAULT":   useQuery + ", with coalesce(column, value)",
		"COLLATE":   "compare lower(column) instead",
	}
	constraintRefusals = refusals{
		"CHECK":  "write CONSTRAINT name EXPECT (condition) ON VIOLATION FAIL UPDATE",
		"UNIQUE": "AUTO CDC keeps one row for each key",
	}
	appendRefusals = refusals{
		"REPLACE WHERE": useCDC, "REPLACE USING": useCDC,
		"OVERWRITE": "a MATERIALIZED VIEW replaces its rows on each refresh",
	}
	cdcRefusals = refusals{
		"SYSTEM SEQUENCE BY":   "keep history on one time line, with STORED AS SCD TYPE 2",
		"STORED AS BITEMPORAL": "keep history on one time line, with STORED AS SCD TYPE 2",
		"COLUMNS TO UPDATE":    "send NULL for unchanged columns, and write IGNORE NULL UPDATES",
		"FROM SNAPSHOT":        "a MATERIALIZED VIEW follows a source that is read whole",
	}
	functionRefusals = refusals{
		"RETURNS TABLE": "write a view",
		"LANGUAGE":      "write the function in SQL, with RETURN expression",
		"AS":            "write the function in SQL, with RETURN expression",
		"DEFAULT":       "pass every argument",
	}
	settingRefusals = refusals{
		"TIME ZONE": "set timezone in pipeline.yml",
		"VAR":       "write SET name = value, and use it as ${name}",
		"VARIABLE":  "write SET name = value, and use it as ${name}",
		"CATALOG":   "set catalog in pipeline.yml",
	}

	// changesResults matches the Spark settings that it would be wrong to ignore.
	changesResults = regexp.MustCompile(`(?i)^(spark\.sql\.(ansi\.|legacy\.|session\.timeZone|caseSensitive|timestampType)|ansi_mode$)`)
)

// refuse fails if one of the phrases comes next.
func (p *parser) refuse(known refusals) {
	for phrase, instead := range known {
		if p.At(phrase) && !p.At(phrase+" =") { // SET catalog = ... only names a setting
			p.Failf(p.Peek().Position, "%s is not supported here; %s", phrase, instead)
		}
	}
}

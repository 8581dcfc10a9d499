package postgres

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/source"
)

const (
	tagColumn     = schema.InternalPrefix + "tag"
	problemColumn = schema.InternalPrefix + "problem"
	recordColumn  = schema.InternalPrefix + "record"
	roundedColumn = schema.InternalPrefix + "rounded"

	rowGroupBytes = 16 << 20
)

// spool collects the rows of one slice on disk, in COPY's text format. Each line
// starts with a number that is not a column: a tag for the reader's own use, which
// also keeps a line from being blank. A short line ends in NULLs.
type spool struct {
	*reader
	path           string
	file           *os.File // nil until the first row
	buffer         *bufio.Writer
	rows           int64
	bytes, longest int
	// nets means that the lines are changes, of which only the net effect is wanted.
	nets bool
	// keyed means that the lines are changes, in which a delete needs only its key.
	keyed bool
}

func (r *reader) newSpool() *spool {
	r.spools++
	return &spool{reader: r, path: filepath.Join(r.env.ScratchDir, fmt.Sprintf("slice-%d", r.spools))}
}

// Write takes exactly one line, which is how COPY sends them.
func (s *spool) Write(line []byte) (int, error) {
	if s.file == nil {
		file, err := os.Create(s.path + ".txt")
		if err != nil {
			return 0, err
		}
		s.file, s.buffer = file, bufio.NewWriterSize(file, 256<<10)
	}
	s.rows, s.bytes, s.longest = s.rows+1, s.bytes+len(line), max(s.longest, len(line))
	return s.buffer.Write(line)
}

// copy adds the rows of a query on the server.
func (s *spool) copy(ctx context.Context, query string) error {
	_, err := s.conn.PgConn().CopyTo(ctx, s, "COPY ("+query+") TO STDOUT")
	return err
}

// discard removes the text, which a slice does not need.
func (s *spool) discard() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}

// typed is the relation of all rows, with their tags, once slice has made it.
func (s *spool) typed() string {
	return "read_parquet(" + duck.String(s.path+".parquet") + ", hive_partitioning = false)"
}

// slice types the rows into a Parquet file, in the order of the given column or
// else as they came. A row with a value that its type cannot hold is rejected.
func (s *spool) slice(ctx context.Context, columns []column, orderBy string) (*source.Slice, error) {
	slice := &source.Slice{Shape: shapeOf(columns), Origin: s.name}
	if s.rows == 0 {
		return slice, nil
	}
	if err := s.buffer.Flush(); err != nil {
		return nil, err
	}
	slice.Release = func() { os.Remove(s.path + ".parquet") }
	query := s.typingQuery(columns)
	if orderBy != "" {
		query += " ORDER BY " + schema.QuoteName(orderBy) + " NULLS FIRST, " + tagColumn
	}
	_, err := s.env.DB.ExecContext(ctx, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet, ROW_GROUP_SIZE %d)",
		query, duck.String(s.path+".parquet"), min(122_880, 1+s.rows*rowGroupBytes/int64(s.bytes))))
	var rows, rejected int64
	var rounded sql.NullString
	if err == nil {
		err = s.env.DB.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*), count(%s), min(%s) FILTER (%[1]s IS NULL) FROM %[3]s", problemColumn, roundedColumn, s.typed())).
			Scan(&rows, &rejected, &rounded)
	}
	// Such values tend to fill a column, so setting their rows aside would hollow out the table.
	if err == nil && rounded.Valid && s.numeric != numericRound {
		err = fault.Userf("column %s is a numeric with no precision, and has a value with more decimal places than %s holds: "+
			"give read_postgres the option numeric => 'round' to round such values, or numeric => 'string' to keep every digit", rounded.String, anyNumeric)
	}
	if err != nil {
		slice.Release()
		return nil, duck.Classify(err)
	}
	if rows == 0 { // the changes cancelled out
		slice.Release()
		slice.Release = nil
	}
	if slice.Rows = rows - rejected; slice.Rows > 0 {
		slice.Query = fmt.Sprintf("SELECT %s FROM %s WHERE %s IS NULL", selectList(columns), s.typed(), problemColumn)
	}
	if rejected > 0 {
		slice.Rejected = fmt.Sprintf("SELECT %[1]s AS reason, %[2]s AS origin, CAST(NULL AS BIGINT) AS line, %[3]s AS record FROM %[4]s WHERE %[1]s IS NOT NULL",
			problemColumn, duck.String(s.name), recordColumn, s.typed())
	}
	return slice, nil
}

func (s *spool) typingQuery(columns []column) string {
	var fields, texts, values, named, record []string
	problem, rounded := "CASE WHEN false THEN ''", "CASE WHEN false THEN ''"
	for i, c := range columns {
		field, text, value := fmt.Sprint("field", i), fmt.Sprint("text", i), fmt.Sprint("value", i)
		fields = append(fields, duck.String(field)+": 'VARCHAR'")
		switch c.Type.Kind {
		case schema.String, schema.Binary, schema.Array:
			field = unescape(field)
		}
		texts = append(texts, field+" AS "+text)
		values = append(values, convert(text, c.Type)+" AS "+value)
		named = append(named, value+" AS "+schema.QuoteName(c.Name))
		record = append(record, duck.String(c.Name), text)
		needed := "true"
		if s.keyed && !c.Key { // to reject the delete would leave an older version of its row alive
			needed = "text0 <> 'delete'"
		}
		if c.Type.Kind != schema.String {
			problem += fmt.Sprintf(" WHEN %s IS NULL AND %s IS NOT NULL AND %s THEN %s", value, text, needed,
				duck.String(fmt.Sprintf("the value of %s does not fit %s", c.Name, c.Type)))
		}
		if c.Type.Equal(anyNumeric) || c.Type.Equal(schema.ArrayOf(anyNumeric)) {
			rounded += fmt.Sprintf(" WHEN regexp_matches(%s, %s) THEN %s", text, duck.String(pastAnyNumeric), duck.String(c.Name))
		}
	}
	lineBytes := max(2<<20, s.longest+16)
	lines := fmt.Sprintf(`read_csv(%s, columns = {'tag': 'BIGINT', %s}, auto_detect = false, header = false, hive_partitioning = false,
		delim = chr(9), new_line = '\n', quote = '', escape = '', nullstr = '\N', null_padding = true, max_line_size = %d, buffer_size = %d)`,
		duck.String(s.file.Name()), strings.Join(fields, ", "), lineBytes, 4*lineBytes)
	if s.nets {
		lines = netChanges(lines, len(columns))
	}
	return fmt.Sprintf(`SELECT %s, tag AS %s, %s END AS %s, problem AS %s, CASE WHEN problem IS NOT NULL THEN CAST(json_object(%s) AS VARCHAR) END AS %s
		FROM (SELECT *, %s END AS problem FROM (SELECT *, %s FROM (SELECT tag, %s FROM %s)))`,
		strings.Join(named, ", "), tagColumn, rounded, roundedColumn, problemColumn, strings.Join(record, ", "), recordColumn,
		problem, strings.Join(values, ", "), strings.Join(texts, ", "), lines)
}

// netChanges cancels each delete against an insert of the same row with the same
// sequence number, and puts the deletes that are left before the inserts. The first
// fields of the lines are changeColumns.
func netChanges(lines string, fields int) string {
	var same []string
	for i := 1; i < fields; i++ {
		same = append(same, fmt.Sprint("field", i))
	}
	return fmt.Sprintf(`(FROM %[1]s
		QUALIFY row_number() OVER (PARTITION BY field0, %[2]s) > count(*) OVER (PARTITION BY %[2]s) - count(*) OVER (PARTITION BY field0, %[2]s)
		ORDER BY CAST(field1 AS BIGINT), field0 = 'insert', %[2]s)`, lines, strings.Join(same, ", "))
}

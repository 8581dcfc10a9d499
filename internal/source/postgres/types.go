package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"sluice/internal/schema"
)

var plainKinds = map[uint32]schema.Kind{
	pgtype.BoolOID: schema.Boolean, pgtype.Int2OID: schema.Short, pgtype.Int4OID: schema.Integer,
	pgtype.Int8OID: schema.Long, pgtype.OIDOID: schema.Long, pgtype.Float4OID: schema.Float, pgtype.Float8OID: schema.Double,
	pgtype.TextOID: schema.String, pgtype.VarcharOID: schema.String, pgtype.ByteaOID: schema.Binary,
	pgtype.DateOID: schema.Date, pgtype.TimestampOID: schema.Timestamp, pgtype.TimestamptzOID: schema.Timestamp,
}

// anyNumeric is the type of a numeric with no precision, as in Spark. Text that
// matches pastAnyNumeric has more decimal places than that holds.
var anyNumeric = schema.DecimalOf(38, 18)

const pastAnyNumeric = `\.\d{18,}[1-9]`

type typeKey struct {
	id       uint32
	modifier int32
}

func (r *reader) typeOf(ctx context.Context, c column) (schema.Type, error) {
	if c.Dimensions > 1 {
		return schema.Of(schema.String), nil
	}
	return r.resolve(ctx, typeKey{c.TypeID, c.Modifier})
}

// resolve looks through domains and arrays. A type with no counterpart is a STRING.
func (r *reader) resolve(ctx context.Context, key typeKey) (schema.Type, error) {
	if kind, ok := plainKinds[key.id]; ok {
		return schema.Of(kind), nil
	}
	if key.id == pgtype.NumericOID {
		return r.numericType(key.modifier), nil
	}
	if t, ok := r.types[key]; ok {
		return t, nil
	}
	var base typeKey
	var element uint32
	err := r.conn.QueryRow(ctx, `SELECT typbasetype, typtypmod, CASE WHEN typinput = 'array_in'::regproc AND typdelim = ',' THEN typelem ELSE 0 END
		FROM pg_type WHERE oid = $1`, key.id).Scan(&base.id, &base.modifier, &element)
	t := schema.Of(schema.String)
	switch {
	case errors.Is(err, pgx.ErrNoRows): // the log can hold a type that has been dropped since
		return t, nil
	case base.id != 0:
		t, err = r.resolve(ctx, base)
	case element != 0:
		t, err = r.resolve(ctx, typeKey{element, key.modifier})
		t = schema.ArrayOf(t)
	}
	if err == nil {
		r.types[key] = t
	}
	return t, err
}

func (r *reader) numericType(modifier int32) schema.Type {
	switch precision, scale := int(modifier-4)>>16, int(modifier-4)&0xffff; {
	case modifier < 0 && r.numeric != numericString:
		return anyNumeric
	case modifier < 0 || precision > 38 || scale > precision:
		return schema.Of(schema.String)
	default:
		return schema.DecimalOf(precision, scale)
	}
}

// convert returns the DuckDB expression that types text as PostgreSQL prints it. It
// is NULL where the type cannot hold the value.
func convert(text string, t schema.Type) string {
	switch t.Kind {
	case schema.String:
		return text
	case schema.Binary:
		return fmt.Sprintf("try(unhex(substr(%s, 3)))", text)
	case schema.Date, schema.Timestamp:
		// Readers of Delta tables cannot show infinity, so it becomes the last or first day.
		return fmt.Sprintf(`TRY_CAST(CASE WHEN %[1]s = 'infinity' THEN '9999-12-31 00:00:00+00' WHEN %[1]s = '-infinity' THEN '0001-01-01 00:00:00+00'
			WHEN NOT suffix(%[1]s, ' BC') THEN %[1]s END AS %[2]s)`, text, t.DuckDB())
	case schema.Array:
		return convertArray(text, *t.Element)
	default:
		return fmt.Sprintf("TRY_CAST(%s AS %s)", text, t.DuckDB())
	}
}

// convertArray reads {a,"b \"c\"",NULL}, after any bounds such as [0:2]=.
func convertArray(text string, element schema.Type) string {
	braces := fmt.Sprintf("substr(%[1]s, strpos(%[1]s, '{'))", text)
	items := fmt.Sprintf(`list_transform(regexp_extract_all(%s, '(?s)"(?:[^"\\]|\\.)*"|[^,{}]+'), lambda item:
		CASE WHEN prefix(item, '"') THEN regexp_replace(item[2:-2], '(?s)\\(.)', '\1', 'g') ELSE nullif(item, 'NULL') END)`, braces)
	typed := fmt.Sprintf("list_transform(%s, lambda item: %s)", items, convert("item", element))
	return fmt.Sprintf("CASE WHEN NOT prefix(%s, '{{') AND list_count(%s) = list_count(%s) THEN %[2]s END", braces, typed, items)
}

// unescape undoes COPY's escapes. NUL, which no PostgreSQL text holds, stands in
// for a backslash meanwhile.
func unescape(field string) string {
	plain := fmt.Sprintf(`replace(%s, '\\', chr(0))`, field)
	for i, letter := range "btnvfr" { // characters 8 to 13
		plain = fmt.Sprintf(`replace(%s, '\%c', chr(%d))`, plain, letter, 8+i)
	}
	return fmt.Sprintf(`CASE WHEN contains(%[1]s, '\') THEN replace(%[2]s, chr(0), '\') ELSE %[1]s END`, field, plain)
}

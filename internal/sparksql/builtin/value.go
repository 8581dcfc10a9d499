// Package builtin spells Spark's literals, casts, operators and functions in
// DuckDB's SQL, with the results and result types of Spark 4 in ANSI mode.
//
// It works on typed values, so each spelling is chosen by type when a query is
// translated. Every function is declared once, in the file of its family; the
// declaration drives type checking, translation and the reference in the docs.
// No spelling depends on a connection's time zone or NULL order.
//
// The stored state of a stream is named after the spelling of what it aggregates. To
// change a released spelling, teach stateful/split/spelling.go the way back to it.
package builtin

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// Value is a translated expression. Its SQL needs no parentheses around it, and
// has in DuckDB the type Type.DuckDB(). The zero Value stands for an expression
// whose mistake has been reported.
type Value struct {
	SQL  string
	Type schema.Type
	// Name is what Spark calls the value in a select list. If Named, it is a
	// column's name or an alias, and so also names a field in struct().
	Name  string
	Named bool
	// Atom marks SQL that is cheap to repeat and may stand inside a lambda.
	Atom bool
	// Clock marks current_timestamp() itself.
	Clock bool
	// Parts are the arguments of a constructor, or the columns of a generator.
	Parts  []Value
	Lambda *Lambda

	literal *string
}

// Lambda is an argument such as x -> x + 1, translated once the function that
// takes it knows the types of its parameters.
type Lambda struct {
	Arity int
	Body  func(parameters []Value) Value
}

// Valid reports whether the expression was translated.
func (v Value) Valid() bool { return v.Type.Kind != "" || v.Lambda != nil }

// Literal returns the text of a string, number or boolean that was written out.
func (v Value) Literal() (text string, ok bool) {
	if v.literal == nil {
		return "", false
	}
	return *v.literal, true
}

// Whole returns an integer that was written out.
func (v Value) Whole() (n int64, ok bool) {
	text, _ := v.Literal()
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && isIntegral(v.Type)
}

// Random reports whether evaluating the SQL twice can give two results.
func (v Value) Random() bool {
	return !v.Atom && (strings.Contains(v.SQL, "random()") || strings.Contains(v.SQL, "uuid()"))
}

// As returns the value under a name.
func (v Value) As(name string) Value {
	v.Name, v.Named = name, true
	return v
}

// Field returns one field of a struct.
func (v Value) Field(i int) Value {
	field := v.Type.Fields[i]
	return Value{SQL: "struct_extract(" + v.SQL + ", " + duck.String(field.Name) + ")", Type: field.Type, Atom: v.Atom}.As(field.Name)
}

// Null returns the NULL of a type.
func Null(t schema.Type) Value {
	return Value{SQL: "CAST(NULL AS " + t.DuckDB() + ")", Type: t, Name: "NULL", Atom: true}
}

// Text returns a string literal.
func Text(text string) Value { return written(stringType, duck.String(text), text) }

// Bool returns a boolean literal.
func Bool(value bool) Value {
	return written(booleanType, strconv.FormatBool(value), strconv.FormatBool(value))
}

// Bytes returns the binary literal with the given hexadecimal digits.
func Bytes(digits string) Value {
	return Value{SQL: "unhex(" + duck.String(digits) + ")", Type: binaryType, Name: "X'" + digits + "'", Atom: true}
}

func written(t schema.Type, sql, text string) Value {
	return Value{SQL: sql, Type: t, Name: text, Atom: true, literal: &text}
}

// constant returns the value of a type that DuckDB reads from the text.
func constant(t schema.Type, text string) Value {
	return written(t, "CAST("+duck.String(text)+" AS "+t.DuckDB()+")", text)
}

// whole returns an integer literal of a numeric type that holds it.
func whole(t schema.Type, n int64) Value {
	text := strconv.FormatInt(n, 10)
	switch {
	case t.Kind != schema.Integer || n == math.MinInt32:
		return written(t, "CAST("+text+" AS "+t.DuckDB()+")", text)
	case n < 0:
		return written(t, "("+text+")", text)
	default:
		return written(t, text, text)
	}
}

func integer(n int) Value { return whole(intType, int64(n)) }

// raw is a piece of SQL for a template, with no type of its own.
func raw(sql string) Value { return Value{SQL: sql, Atom: true} }

// Join lists the values' SQL with commas.
func Join(values []Value) string { return joined(values, ", ").SQL }

func joined(values []Value, separator string) Value {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.SQL
	}
	return raw(strings.Join(parts, separator))
}

var numberSuffixes = map[string]schema.Kind{
	"y": schema.Byte, "s": schema.Short, "l": schema.Long, "f": schema.Float, "d": schema.Double, "bd": schema.Decimal,
}

// Number returns a numeric literal, as in 1, -2L, 1.50, 1e3 or 7BD.
func Number(text string) (Value, error) {
	lower := strings.ToLower(text)
	digits := strings.TrimRight(lower, "bdflsy")
	kind := numberSuffixes[lower[len(digits):]]
	if kind == "" {
		kind = plainNumberKind(digits)
	}
	t := schema.Of(kind)
	switch kind {
	case schema.Decimal:
		return decimalLiteral(digits)
	case schema.Float, schema.Double:
		if _, err := strconv.ParseFloat(digits, bitsOf[kind]); err == nil {
			return constant(t, digits), nil
		}
	default:
		if n, err := strconv.ParseInt(digits, 10, bitsOf[kind]); err == nil {
			return whole(t, n), nil
		}
	}
	return Value{}, fmt.Errorf("%s is not a number that %s can hold", text, t)
}

func plainNumberKind(digits string) schema.Kind {
	for _, kind := range []schema.Kind{schema.Integer, schema.Long} {
		if _, err := strconv.ParseInt(digits, 10, bitsOf[kind]); err == nil {
			return kind
		}
	}
	if strings.Contains(digits, "e") {
		return schema.Double
	}
	return schema.Decimal
}

func decimalLiteral(text string) (Value, error) {
	tooLong := fmt.Errorf("%.50s has more than %d digits: write it as a DOUBLE, such as 1.5D", text, maxPrecision)
	mantissa, exponentText, hasExponent := strings.Cut(text, "e")
	exponent, err := strconv.ParseInt(exponentText, 10, 8)
	if hasExponent && err != nil || len(text) > 200 {
		return Value{}, tooLong
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return Value{}, fmt.Errorf("%s is not a number", text)
	}
	_, fraction, _ := strings.Cut(mantissa, ".")
	scale := max(len(fraction)-int(exponent), 0)
	plain := number.FloatString(scale)
	precision := max(len(strings.TrimLeft(strings.Replace(plain, ".", "", 1), "-0")), scale, 1)
	if precision > maxPrecision {
		return Value{}, tooLong
	}
	return constant(schema.DecimalOf(precision, scale), plain), nil
}

package builtin

import (
	"regexp"
	"strings"

	"sluice/internal/schema"
)

// patternToken is a run of one letter in a Java date pattern, a bracket, or literal text.
type patternToken struct {
	symbol byte // zero for text
	count  int
	text   string
}

var patternPiece = regexp.MustCompile(`(?s)'(?:[^']|'')*'|.`)

func (c *call) datePattern(v Value) []patternToken {
	var tokens []patternToken
	for _, piece := range patternPiece.FindAllString(c.text(v, "pattern"), -1) {
		symbol, last := piece[0], len(tokens)-1
		switch isLetter := 'a' <= symbol|0x20 && symbol|0x20 <= 'z'; {
		case isLetter && last >= 0 && tokens[last].symbol == symbol:
			tokens[last].count++
			tokens[last].text += piece
		case isLetter || symbol == '[' || symbol == ']':
			tokens = append(tokens, patternToken{symbol, 1, piece})
		case piece == "'":
			c.fail("%s: a quote in the pattern is not closed", c.name)
		case piece == "''":
			tokens = append(tokens, patternToken{text: "'"})
		case symbol == '\'':
			tokens = append(tokens, patternToken{text: strings.ReplaceAll(piece[1:len(piece)-1], "''", "'")})
		default:
			tokens = append(tokens, patternToken{text: piece})
		}
	}
	return tokens
}

func (c *call) refusePattern(token patternToken) Value {
	hint := map[byte]string{
		'Y': ": for the year write yyyy", 'w': ": use weekofyear", 'u': ": use dayofweek or weekday",
		'T': ": put a literal T in quotes, as 'T'",
	}[token.symbol]
	return c.fail("%s does not support %s in a date pattern%s", c.name, token.text, hint)
}

// strftimeFields gives DuckDB's spelling of Java's fields.
var strftimeFields = map[string]string{
	"y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y",
	"M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "L": "%-m", "LL": "%m", "LLL": "%b", "LLLL": "%B",
	"d": "%-d", "dd": "%d", "D": "%-j", "DDD": "%j", "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A",
	"H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "a": "%p", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S",
	"SSS": "%g", "SSSSSS": "%f",
}

// computedFields gives templates, over the wall time, for the fields that strftime lacks.
var computedFields = map[string]string{
	"Q": "quarter($1)", "QQ": "'0' || quarter($1)", "QQQ": "'Q' || quarter($1)",
	"QQQQ": "list_extract(['1st', '2nd', '3rd', '4th'], quarter($1)) || ' quarter'",
	"q":    "quarter($1)", "qq": "'0' || quarter($1)",
	"k": "(hour($1) + 23) % 24 + 1", "kk": "printf('%02d', (hour($1) + 23) % 24 + 1)",
	"K": "hour($1) % 12", "KK": "printf('%02d', hour($1) % 12)",
	"DD": "printf('%02d', dayofyear($1))", "F": "(day($1) - 1) % 7 + 1",
	"G": "CASE WHEN year($1) > 0 THEN 'AD' WHEN year($1) <= 0 THEN 'BC' END",
}

// offsetFields says how each field writes the zone's offset: between hours and
// minutes, and in place of zero.
var offsetFields = map[string]struct{ separator, zero string }{
	"X": {"", "Z"}, "XX": {"", "Z"}, "XXX": {":", "Z"}, "x": {"", "+00"}, "xx": {"", "+0000"}, "xxx": {":", "+00:00"},
	"Z": {"", "+0000"}, "ZZ": {"", "+0000"}, "ZZZ": {"", "+0000"}, "ZZZZZ": {":", "Z"},
}

// formatTime writes a date or timestamp by a Java pattern.
func (c *call) formatTime(v, pattern Value) Value {
	tokens := c.datePattern(pattern)
	format := func(v Value) Value {
		var pieces []Value
		wall, plain := c.cast(v, wallType), ""
		flush := func() {
			if plain != "" {
				pieces, plain = append(pieces, c.sql(stringType, "strftime($1, $2)", wall, Text(plain))), ""
			}
		}
		for _, token := range tokens {
			switch field, isPlain := strftimeFields[token.text]; {
			case token.symbol == 0:
				plain += strings.ReplaceAll(token.text, "%", "%%")
			case isPlain:
				plain += field
			case token.symbol != '[' && token.symbol != ']':
				flush()
				pieces = append(pieces, c.formatField(token, v, wall))
			}
		}
		if flush(); len(pieces) == 0 {
			return c.unlessNull(v, Text(""))
		}
		return c.chain(stringType, pieces)
	}
	return c.Share([]Value{v}, func(shared []Value) Value { return format(shared[0]) })
}

func (c *call) formatField(token patternToken, v, wall Value) Value {
	if template, ok := computedFields[token.text]; ok {
		return c.sql(stringType, "CAST("+template+" AS VARCHAR)", wall)
	}
	if style, ok := offsetFields[token.text]; ok {
		minutes := c.sql(longType, "((epoch_us($1) - epoch_us($2)) // 60000000)", wall, c.cast(v, timestampType))
		return c.sql(stringType, "CASE WHEN $1 = 0 THEN $2 ELSE CASE WHEN $1 < 0 THEN '-' ELSE '+' END || printf('%02d', abs($1) // 60) "+
			"|| CASE WHEN $4 AND $1 % 60 = 0 THEN '' ELSE $3 || printf('%02d', abs($1) % 60) END END",
			minutes, Text(style.zero), Text(style.separator), Bool(token.count == 1 && token.symbol != 'Z'))
	}
	switch {
	case token.symbol == 'S' && token.count <= 9:
		return c.sql(stringType, "left(strftime($1, '%f000'), $2)", wall, integer(token.count))
	case token.text == "VV", token.symbol == 'z' && token.count < 4 && c.zone == zone{}:
		return c.unlessNull(wall, Text(c.zone.String()))
	}
	return c.refusePattern(token)
}

// reading declares a function that reads text as a type: as a cast does,
// or by a Java pattern.
func reading(to schema.Type, lenient bool) form {
	return built("value ANY, pattern STRING?", to.String(), func(c *call, a []Value) Value {
		if len(a) == 1 || isDatetime(a[0].Type) {
			return c.convert(a[0], to, lenient)
		}
		return c.parseByPattern(c.cast(a[0], stringType), a[1], to, lenient)
	})
}

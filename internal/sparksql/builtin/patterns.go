package builtin

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"sluice/internal/schema"
)

func patternFunctions() []function {
	like := func(operator string) form {
		return built(`text STRING, pattern STRING, escape STRING = '\'`, "BOOLEAN", func(c *call, a []Value) Value {
			if pattern, ok := a[1].Literal(); ok && !strings.Contains(pattern, c.text(a[2], "escape character")) {
				return c.sql(booleanType, "($1 "+operator+" $2)", a...)
			}
			return c.sql(booleanType, "($1 "+operator+" $2 ESCAPE $3)", a...)
		})
	}
	// matching declares a form whose second argument is a regular expression.
	matching := func(signature string, returns schema.Type, template string) form {
		return built("text STRING, pattern STRING"+signature, returns.String(), func(c *call, a []Value) Value {
			pattern, groups := c.regularExpression(a[1])
			if len(a) > 2 {
				a[2] = integer(c.count(a[2], "group (0 is the whole match)", 0, min(groups, maxGroup)))
			}
			if a[1] = pattern; returns.Kind == schema.Boolean || len(a) > 2 && a[2].Name != "0" {
				a[1] = beforeLastLineEnd(pattern)
			}
			return c.sql(returns, template, a...)
		})
	}
	return []function{
		define("like", "`text LIKE pattern [ESCAPE escape]`, or `LIKE ANY (patterns)` or `LIKE ALL (patterns)`.", like("LIKE")),
		define("ilike", "As `like`, ignoring case.", like("ILIKE")),
		define("rlike regexp regexp_like", "`text RLIKE pattern`: whether the regular expression matches anywhere.",
			matching("", booleanType, "regexp_matches($1, $2)")),
		define("regexp_extract", "A group of the first match; empty if there is none.",
			matching(", group INT = 1", stringType, "regexp_extract($1, $2, $3)")),
		define("regexp_extract_all", "A group of each match.",
			matching(", group INT = 1", schema.ArrayOf(stringType), "list_transform(regexp_extract_all($1, $2, $3), lambda #m: coalesce(#m, ''))")),
		define("regexp_substr", "The first match; NULL if there is none.", matching("", stringType, "nullif(regexp_extract($1, $2), '')")),
		define("regexp_count", "The number of matches.", matching("", intType, "CAST(len(regexp_extract_all($1, $2)) AS INTEGER)")),
		define("regexp_instr", "Where the first match starts, from 1; 0 if there is none.", matching("", intType,
			"CAST(CASE WHEN NOT regexp_matches($1, $2) THEN 0 ELSE length(regexp_extract($1, '^((?s:.*?))(?:' || $2 || ')', 1)) + 1 END AS INTEGER)")),
		define("regexp_replace", "With every match replaced. `$1` in the replacement is the first group.",
			built("text STRING, pattern STRING, replacement STRING", "STRING", replaceMatches)),
		define("split", "The pieces between matches; with a limit above zero, at most that many.",
			built("text STRING, pattern STRING, limit INT = -1", "ARRAY<STRING>", split)),
	}
}

// javaClasses gives RE2's spelling, inside brackets, of Java's character classes.
var javaClasses = map[string]string{
	`\s`: `\x0B\s`, `\h`: `\t\p{Zs}`, `\v`: `\n-\r\x{85}\x{2028}\x{2029}`,
	`\p{Alpha}`: `[:alpha:]`, `\p{Digit}`: `[:digit:]`, `\p{Alnum}`: `[:alnum:]`, `\p{Upper}`: `[:upper:]`, `\p{Lower}`: `[:lower:]`,
	`\p{Punct}`: `[:punct:]`, `\p{Space}`: `[:space:]`, `\p{Blank}`: `[:blank:]`, `\p{Cntrl}`: `[:cntrl:]`, `\p{Print}`: `[:print:]`,
	`\p{Graph}`: `[:graph:]`, `\p{XDigit}`: `[:xdigit:]`, `\p{ASCII}`: `[:ascii:]`,
}

var (
	javaRegexToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\[pP]\{\w+\}|\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?|&&|\(\?<[A-Za-z]|.`)
	dotAllFlag     = regexp.MustCompile(`\(\?[a-z]*s`)
)

// maxGroup is the last group of a match that DuckDB can name.
const maxGroup = 9

// regularExpression respells a literal Java pattern for RE2, and counts its
// groups. A computed pattern goes to RE2 as it is.
func (c *call) regularExpression(v Value) (pattern Value, groups int) {
	java, ok := v.Literal()
	if !ok {
		return v, maxGroup
	}
	var out strings.Builder
	inClass := false
	for _, token := range javaRegexToken.FindAllString(java, -1) {
		class, isClass := javaClasses[token]
		switch {
		case inClass && (token[0] == '[' || token == "&&"):
			return c.fail("%s does not support a character class inside another, in %q: escape [ or write the class out", c.name, java), 0
		case isClass && inClass:
			token = class
		case isClass:
			token = "[" + class + "]"
		case token[0] == '[' || token == "]":
			inClass = token != "]"
		case len(token) == 6 && strings.HasPrefix(token, `\u`):
			token = `\x{` + token[2:] + `}`
		case token == "." && !inClass && !dotAllFlag.MatchString(java):
			token = `[^\n\r\x{85}\x{2028}\x{2029}]`
		case strings.HasPrefix(token, "(?<") && !inClass:
			token = "(?P" + token[2:]
		}
		out.WriteString(token)
	}
	parsed, err := syntax.Parse(out.String(), syntax.Perl)
	if failure, failed := errors.AsType[*syntax.Error](err); failed {
		return c.fail("%s cannot use the pattern %q: %s at %.20s (look-around, back-references and possessive quantifiers are not supported)",
			c.name, java, failure.Code, failure.Expr), 0
	}
	return Text(out.String()), parsed.MaxCap()
}

var endsWithAnchor = regexp.MustCompile(`(^|[^\\])(\\\\)*\$$`)

// beforeLastLineEnd lets a final $ match before a last line end, as Java's does.
// That lengthens the whole match, so it serves only where the whole is not used.
func beforeLastLineEnd(pattern Value) Value {
	if text, _ := pattern.Literal(); endsWithAnchor.MatchString(text) && !strings.Contains(text, `\Q`) {
		return Text(strings.TrimSuffix(text, "$") + `\r?\n?$`)
	}
	return pattern
}

var javaReplacementToken = regexp.MustCompile(`(?s)\\.|\$\d\d|\$.?`)

func replaceMatches(c *call, a []Value) Value {
	pattern, groups := c.regularExpression(a[1])
	java, ok := a[2].Literal()
	if !ok {
		return c.sql(stringType, `regexp_replace($1, $2, array_to_string(list_transform(regexp_extract_all($3, '(?s)\\.|\$\d|.'), lambda #t: `+
			`CASE WHEN length(#t) = 1 OR #t = '\\' THEN #t WHEN left(#t, 1) = '\' THEN right(#t, 1) ELSE '\' || right(#t, 1) END), ''), 'g')`, a[0], pattern, a[2])
	}
	replacement := javaReplacementToken.ReplaceAllStringFunc(java, func(token string) string {
		switch number, _ := strconv.Atoi(token[1:]); {
		case token == `\\`:
			return token
		case token[0] == '\\':
			return token[1:]
		case number > maxGroup && number <= groups:
			c.fail("%s can name groups up to $%d, not %s: write those that you do not need as (?:...)", c.name, maxGroup, token)
		case len(token) < 2 || token[1] < '0' || token[1] > '9' || int(token[1]-'0') > groups:
			c.fail(`%s: %s names no group of the pattern; for a dollar sign write \\$`, c.name, token)
		}
		return `\` + token[1:]
	})
	return c.sql(stringType, "regexp_replace($1, $2, $3, 'g')", a[0], pattern, Text(replacement))
}

func split(c *call, a []Value) Value {
	pieces := schema.ArrayOf(stringType)
	pattern, _ := c.regularExpression(a[1])
	limit := c.count(a[2], "limit", -1<<31, 1<<31-1)
	if limit > 0 {
		return c.sql(pieces, "invoke(lambda #pieces, #gaps: CASE WHEN #gaps IS NULL THEN NULL WHEN len(#pieces) > $3 THEN list_append(list_slice(#pieces, 1, $3 - 1), "+
			"substring($1, 1 + length(array_to_string(list_slice(#pieces, 1, $3 - 1) || list_slice(#gaps, 1, $3 - 1), '')))) ELSE #pieces END, "+
			"regexp_split_to_array($1, $2), regexp_extract_all($1, $2))", a[0], pattern, integer(limit))
	}
	if text, ok := pattern.Literal(); ok && text != "" {
		if plain, whole := regexp.MustCompile(text).LiteralPrefix(); whole && !strings.ContainsAny(text, "^$") {
			return c.sql(pieces, "string_split($1, $2)", a[0], Text(plain))
		}
	}
	return c.unlessNull(pattern, c.sql(pieces, "regexp_split_to_array($1, $2)", a[0], pattern))
}

package sqltoken

import (
	"regexp"
	"strconv"
	"unicode/utf16"
)

var (
	surrogatePairHere = regexp.MustCompile(`^\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	codePointHere     = regexp.MustCompile(`^\\(?:u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
	octalHere         = regexp.MustCompile(`^\\[01][0-7]{2}`)

	// \% and \_ keep their backslash, for LIKE.
	escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}
)

// unescape returns the meaning and length of the escape that starts text, which
// is a backslash and at least one more byte.
func unescape(text string) (string, int) {
	if pair := surrogatePairHere.FindStringSubmatch(text); pair != nil {
		return string(utf16.DecodeRune(codePoint(pair[1], 16), codePoint(pair[2], 16))), len(pair[0])
	}
	if escape := codePointHere.FindString(text); escape != "" {
		return string(codePoint(escape[2:], 16)), len(escape)
	}
	if escape := octalHere.FindString(text); escape != "" {
		return string(codePoint(escape[1:], 8)), len(escape)
	}
	if meaning, ok := escapes[text[1]]; ok {
		return meaning, 2
	}
	return text[1:2], 2
}

func codePoint(digits string, base int) rune {
	n, _ := strconv.ParseInt(digits, base, 32) // too large a number gives U+FFFD
	return rune(n)
}

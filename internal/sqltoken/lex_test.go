package sqltoken_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/internal/sqltoken"
)

func lex(t *testing.T, text string) sqltoken.Tokens {
	t.Helper()
	tokens, err := sqltoken.Lex("f.sql", text)
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

func TestLex(t *testing.T) {
	kinds := []string{"word", "name", "string", "binary", "number", "", "placeholder"}
	for text, want := range map[string]string{
		`'a\'b' "c""d" 'e''f' ''`:          `string(a'b) string(c"d) string(e'f) string()`,
		`'\t\u00e9\U0001F600\uD83D\uDE00'`: "string(\té😀😀)",
		`'\101\0\Z\%\_\d\\\é'`:             "string(A\x00\x1a\\%\\_d\\é)",
		`r'\d\' R"'" x'0aF'`:               `string(\d\) string(') binary(0aF)`,
		"`a``b\\` größe":                   "name(a`b\\) word(größe)",
		"1L 2.5BD .5 1. 1e-3d 1E5 7y":      "number(1L) number(2.5BD) number(.5) number(1.) number(1e-3d) number(1E5) number(7y)",
		"t.2024_sales 1st 2024.t":          "word(t) (.) word(2024_sales) word(1st) word(2024) (.) word(t)",
		"a<=>b>>c::d:e=>f->g":              "word(a) (<=>) word(b) (>) (>) word(c) (::) word(d) (:) word(e) (=>) word(f) (->) word(g)",
		"a/* x /* y */ ' */b -- c\\\nd\ne": "word(a) word(b) word(e)",
		"g.t_${a.b} '${c}'":                "word(g) (.) word(t_) placeholder(a.b) string(${c})",
	} {
		var got []string
		for _, token := range lex(t, text) {
			got = append(got, fmt.Sprintf("%s(%s)", kinds[token.Kind], token.Text))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if tokens := lex(t, text); lex(t, tokens.String()).Fingerprint() != tokens.Fingerprint() {
			t.Errorf("%s: %s reads differently", text, tokens)
		}
	}
}

func TestLex_Positions(t *testing.T) {
	var got []string
	for _, token := range lex(t, "é.b/**/c\n 'x\ny' d") {
		got = append(got, fmt.Sprintf("%d:%d %t", token.Position.Line, token.Position.Column, token.Adjacent))
	}
	if want := "1:1 false, 1:2 true, 1:3 true, 1:8 false, 2:2 false, 3:4 false"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestLex_Mistakes(t *testing.T) {
	for text, want := range map[string]string{
		`a 'b\'`:     "f.sql:1:3: this ' is never closed",
		"/* /* */":   "f.sql:1:1: this comment is never closed",
		"x'0g'":      "hexadecimal",
		"1.5L":       "suffix of a whole number",
		"${a":        "write a setting as ${name}",
		"# a\nb \\ ": "f.sql:1:1: unexpected character '#'\nf.sql:2:3: unexpected character '\\\\'",
	} {
		if _, err := sqltoken.Lex("f.sql", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestTokens_Fingerprint(t *testing.T) {
	want := lex(t, "SELECT a, 'b' FROM t").Fingerprint()
	for text, same := range map[string]bool{
		"select a , \"b\" -- why\n from /**/ t": true,
		"SELECT a, 'B' FROM t":                  false,
		"SELECT a, b FROM t":                    false,
		"SELECT a, 'b' FROMt":                   false,
	} {
		if got := lex(t, text).Fingerprint(); (got == want) != same {
			t.Errorf("%s: want same = %t", text, same)
		}
	}
}

package split

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/schema"
	"sluice/internal/sqltree"
)

// restoreFirstSpellings writes each function of an expression as it was first released.
// Labels name the columns of stored state, so a new spelling that reached one would
// start an aggregate afresh, without a word.
func (s *splitter) restoreFirstSpellings(expression *sqltree.Node) {
	for _, n := range slices.Collect(expression.Walk()) {
		switch {
		case functionName(n) == "json_transform" && n.Arguments()[0].Bool("try_cast"):
			s.restoreFromJSON(n)
		case secondsText(n) != nil:
			s.replaceExpression(n, fmt.Sprintf(firstJSONTimestamp, schema.InternalPrefix, s.sql(n.List("children")[0]), s.sql(secondsText(n))))
		case isLevenshteinLimit(n):
			n.Replace(n.Get("else_expr"))
		}
	}
}

// restoreFromJSON puts TRY around a json_transform in place of the TRY_CAST inside it.
func (s *splitter) restoreFromJSON(n *sqltree.Node) {
	const variable = schema.InternalPrefix + "a"
	text, structure := n.Arguments()[0].Get("child"), s.sql(n.Arguments()[1])
	if calls(text, "regexp_extract_all") { // the text is worked out here, and is not yet a variable
		s.replaceExpression(n, "invoke(lambda "+variable+": TRY(json_transform("+variable+", "+structure+")), "+s.sql(text)+")")
	} else {
		s.replaceExpression(n, "TRY(json_transform("+s.sql(text)+", "+structure+"))")
	}
}

const firstJSONTimestamp = `invoke(lambda %[1]sa, %[1]sb: coalesce(%[1]sa, TRY(make_timestamptz(%[1]sb * 1000000))), %[2]s,
	CASE WHEN NOT (contains(%[3]s, '.') OR contains(%[3]s, 'e') OR contains(%[3]s, 'E')) THEN TRY_CAST(%[3]s AS BIGINT) END)`

// secondsText is the JSON text if n reads one of from_json's timestamps, and else nil.
func secondsText(n *sqltree.Node) *sqltree.Node {
	children := n.List("children")
	if n.Type() != "OPERATOR_COALESCE" || len(children) != 2 {
		return nil
	}
	for _, check := range children[1].List("case_checks") {
		if when := check.Get("when_expr"); functionName(when) == "regexp_full_match" && when.Arguments()[1].Text("literal", "text") == `-?\d+` {
			return when.Arguments()[0]
		}
	}
	return nil
}

func isLevenshteinLimit(n *sqltree.Node) bool {
	return slices.ContainsFunc(n.List("case_checks"), func(check *sqltree.Node) bool {
		then := check.Get("then_expr")
		return functionName(then) == "error" && strings.HasPrefix(then.Arguments()[0].Text("literal", "text"), "levenshtein takes")
	})
}

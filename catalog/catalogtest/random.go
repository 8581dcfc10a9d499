package catalogtest

import (
	"math/rand/v2"
	"strings"
)

// grammar makes queries. A word such as <value> is replaced by one of its forms.
var grammar = map[string][]string{
	"query": {
		"SELECT <value> FROM <rows> WHERE <test> ORDER BY 1",
		"SELECT count(*), max(<value>) FROM <rows> WHERE <test> AND <test>",
		"SELECT count(*) FROM <rows> WHERE <test> OR <test>",
		"SELECT <value> AS k, count(*) FROM <rows> GROUP BY k HAVING count(*) > 0 ORDER BY ALL",
		"WITH c AS MATERIALIZED (FROM <rows>) SELECT count(*) FROM c WHERE <test>",
		"SELECT count(*) FROM <rows> JOIN (VALUES ('11'), ('classified one'), ('5')) v(x) ON (<value>)::VARCHAR = x",
		"SELECT x FROM (VALUES (1), (3), (4)) v(x) WHERE EXISTS (FROM <rows> WHERE id = x AND <test>) ORDER BY x",
		"SELECT id FROM <rows> ORDER BY <value>, id LIMIT 1",
		"SELECT id FROM <rows> QUALIFY rank() OVER (ORDER BY <value>) = 1 ORDER BY id",
	},
	"rows": {"<name>", "<name>", "(FROM <name> WHERE <test>)", "(FROM <name> UNION ALL FROM <name>)", "(SELECT DISTINCT * FROM <name>)"},
	"name": {
		"shop.gold.sales_north", `SHOP."gold".Sales_North`, "shop.gold.sales_north", "shop.gold.sales_north",
		"(SELECT id, region, customer, amount, day FROM shop.silver.classified_sales)",
	},
	"test": {"<value> = <value>", "<value> IS NOT NULL", "(<value>)::INT > 3", "(<value>)::VARCHAR LIKE 'c%'", "(<value>)::INT IN (5, 11)", "NOT (<test>)"},
	"value": {
		"id", "customer", "amount", "day", "region", "customer::INT", "amount::TINYINT", "amount::DECIMAL(4,2)", "epoch_ns(day)",
		"id * 4611686018427387903", "ln(3 - id)", "sqrt(100 - amount)", "100 // (id - 3)", "chr(3 - id::INT)", "strptime(customer, '%y')",
		"(day - DATE '2025-01-01')::TINYINT", "CASE WHEN id > 2 THEN error(customer) ELSE 1 END", "length((<value>)::VARCHAR)",
	},
}

// RandomQuery returns a query of a Shop that tries to make hidden rows show, in
// its answer or in an error.
func RandomQuery(random *rand.Rand) string { return expand(random, "<query>") }

func expand(random *rand.Rand, text string) string {
	before, rest, found := strings.Cut(text, "<")
	if !found {
		return text
	}
	word, after, _ := strings.Cut(rest, ">")
	forms := grammar[word]
	return before + expand(random, forms[random.IntN(len(forms))]) + expand(random, after)
}

package split

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/internal/schema"
	"sluice/internal/sqltree"
	"sluice/internal/stateful"
)

// relation is what is known of a query's rows, or of a FROM clause's.
type relation struct {
	columns []column
	// streams are the keys of the streams from which its rows come.
	streams    []string
	afterState bool
	// complete relations are whole results. Other streams are one step's additions.
	complete bool
	// keyed is set while each row of a complete result depends on just one group.
	keyed *keying
	// sessions means that the rows come as whole sessions.
	sessions bool
}

type column struct {
	table, name string
	// label says how the values come from the inputs, whatever the aliases on the way.
	label func() string
	time  *eventTime
}

// keying is the aggregate behind a complete result, and the changes that would carry
// stateful.GroupColumn from there to here.
type keying struct {
	aggregate *stateful.Aggregate
	carriers  []func()
}

func (k *keying) then(carry func()) *keying {
	return &keying{k.aggregate, append(slices.Clip(k.carriers), carry)}
}

func fixed(label string) func() string { return func() string { return label } }

func plainRelation(names []string) (r relation) {
	for _, name := range names {
		r.columns = append(r.columns, column{name: name, label: fixed(strings.ToLower(name))})
	}
	return r
}

func (r relation) isStatic() bool { return len(r.streams) == 0 }

// as gives the columns a FROM item's alias.
func (r relation) as(alias string) relation {
	r.columns = slices.Clone(r.columns)
	for i := range r.columns {
		r.columns[i].table = alias
	}
	return r
}

// tables lists the aliases of the FROM items.
func (r relation) tables() (aliases []string) {
	for _, c := range r.columns {
		aliases = append(aliases, c.table)
	}
	return slices.Compact(aliases)
}

// find returns the column that an expression is, or nil.
func (r relation) find(n *sqltree.Node) *column {
	if n.Class() != "COLUMN_REF" {
		return nil
	}
	table, name := "", n.Name()[0]
	if len(n.Name()) > 1 {
		table, name = name, n.Name()[1]
	}
	if i := slices.IndexFunc(r.columns, func(c column) bool { return c.table == table && strings.EqualFold(c.name, name) }); i >= 0 {
		return &r.columns[i]
	}
	return nil
}

func (r relation) index(name string) int {
	return slices.IndexFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

func (c column) sql() string { return c.table + "." + schema.QuoteName(c.name) }

// record is an expression for a row as JSON.
func (r relation) record() string {
	var fields []string
	taken := map[string]bool{}
	for _, c := range r.columns {
		if !strings.HasPrefix(c.name, schema.InternalPrefix) {
			fields = append(fields, schema.QuoteName(unique(c.name, taken))+" := "+c.sql())
		}
	}
	if len(fields) == 0 {
		return "'{}'"
	}
	return "CAST(to_json(struct_pack(" + strings.Join(fields, ", ") + ")) AS VARCHAR)"
}

// unique returns the name or, if that is taken, one like it, which it takes.
func unique(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	taken[strings.ToLower(free)] = true
	return free
}

// maxLabel is the length at which a label is cut short.
const maxLabel = 120

// label describes an expression over the relation, as it is now, when asked to.
func (s *splitter) label(n *sqltree.Node, r relation) func() string {
	if c := r.find(n); c != nil {
		return c.label
	}
	n = n.Clone()
	return sync.OnceValue(func() string {
		for inner := range n.Walk() {
			if c := r.find(inner); c != nil {
				inner.SetName(c.label())
			} else if inner.Class() == "COLUMN_REF" && len(inner.Name()) == 1 {
				inner.SetName(numbering.ReplaceAllString(inner.Name()[0], ""))
			}
		}
		label := strings.NewReplacer(`"`, "", "count_star()", "count(*)").Replace(s.sql(n))
		if label = label[1 : len(label)-1]; len(label) > maxLabel {
			return strings.ToValidUTF8(label[:maxLabel], "") + "... #" + digest(label)
		}
		return label
	})
}

// numbering is what tells lambdas' variables apart, and shifts when others are added.
var numbering = regexp.MustCompile(`\d+$`)

func digest(label string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(label))) }

// beside returns the relation of a join. Of two columns with one name, the later
// gets a label of its own.
func (r relation) beside(right relation) relation {
	joined := relation{columns: slices.Clone(r.columns), streams: slices.Concat(r.streams, right.streams),
		afterState: r.afterState || right.afterState, complete: r.complete || right.complete}
	for _, c := range right.columns {
		if label := c.label; slices.ContainsFunc(r.columns, func(other column) bool { return strings.EqualFold(other.name, c.name) }) {
			c.label = func() string { return fmt.Sprintf("%s of table %d", label(), len(r.tables())+1) }
		}
		joined.columns = append(joined.columns, c)
	}
	return joined
}

func listed(labels []string) string { return strings.Join(slices.Sorted(slices.Values(labels)), ", ") }

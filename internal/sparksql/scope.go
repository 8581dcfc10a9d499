package sparksql

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sparksql/builtin"
	"sluice/internal/sqltree"
)

// column is a column that a name can refer to.
type column struct {
	builtin.Value
	table []string // the name that may qualify it
	// hidden columns are not in a star, and give way to a visible one.
	hidden bool
	// merged columns are the sides of a USING key, seen only through their table.
	merged bool
}

// scope is what names mean in one SELECT or expression.
type scope struct {
	*translation
	parsed
	outer   *scope
	ctes    []cte
	columns []column
	// broken means that the FROM clause has a mistake, so its columns are not all known.
	broken    bool
	variables []builtin.Value // of the open lambdas, or a function's parameters
	items     []item          // of the select list so far
	// aliasFirst says whether a select item's alias hides a column of that name.
	aliasFirst func(column builtin.Value) bool
	timeWindow map[*sqltree.Node]builtin.Value
	filter     *sqltree.Node // the condition of the WHERE or ON
	// pivotFilter is the condition that PIVOT puts on every aggregate.
	pivotFilter string
	uses        []use
}

// inner returns a scope in which this one's columns are correlated.
func (s *scope) inner() *scope {
	return &scope{translation: s.translation, parsed: s.parsed, outer: s, ctes: s.ctes}
}

// beside returns a scope like this one, with other columns.
func (s *scope) beside(r relation) *scope {
	return &scope{translation: s.translation, parsed: s.parsed, outer: s.outer, ctes: s.ctes, columns: r.columns, broken: r.broken}
}

type useKind string

const (
	columnUse    useKind = "a column"
	aggregateUse useKind = "an aggregate"
	windowUse    useKind = "a window function"
)

// use is something in an expression that is allowed only in some places.
type use struct {
	kind     useKind
	name     string
	position fault.Position
	// within is the SQL of each expression around a column, to compare with GROUP BY.
	within []string
}

// record translates something and takes the uses in it.
func (s *scope) record(translate func()) []use {
	mark := len(s.uses)
	translate()
	uses := slices.Clone(s.uses[mark:])
	s.uses = s.uses[:mark]
	return uses
}

func (s *scope) forbid(uses []use, place string, kinds ...useKind) {
	for _, u := range uses {
		if slices.Contains(kinds, u.kind) {
			s.fail(u.position, "%s is %s, which is not allowed %s", u.name, u.kind, place)
		}
	}
}

func hasUse(uses []use, kind useKind) bool {
	return slices.ContainsFunc(uses, func(u use) bool { return u.kind == kind })
}

// bareFunctions can be written without parentheses.
var bareFunctions = []string{"current_date", "current_timestamp", "localtimestamp", "current_user", "session_user"}

// resolve translates a name with dots: a variable, a column or an alias, and then fields.
func (s *scope) resolve(parts []string, at fault.Position) builtin.Value {
	for _, v := range slices.Backward(s.variables) {
		if strings.EqualFold(v.Name, parts[0]) {
			return s.members(v, parts[1:], at, nil)
		}
	}
	for owner := s; owner != nil; owner = owner.outer {
		matches, fields := owner.find(parts)
		if alias, ok := s.alias(parts[0]); ok && owner == s && (len(matches) == 0 || len(parts) == 1 && s.aliasFirst != nil && s.aliasFirst(matches[0].Value)) {
			return s.members(s.reuse(alias, at), parts[1:], at, nil)
		}
		switch {
		case len(matches) > 1:
			return s.fail(at, "%s is ambiguous: it could be %s", strings.Join(parts, "."), strings.Join(qualifiedNames(matches), " or "))
		case len(matches) == 1:
			return owner.read(matches[0].As(parts[len(parts)-len(fields)-1]), fields, at)
		case owner.broken:
			return builtin.Value{}
		}
	}
	if name := strings.ToLower(parts[0]); len(parts) == 1 && slices.Contains(bareFunctions, name) {
		return s.builtin(at, name, nil, builtin.Modifiers{})
	}
	known := s.visibleNames(len(parts) > 1)
	return s.fail(at, "there is no column %s%s", strings.Join(parts, "."), fault.Suggest(strings.Join(parts, "."), known))
}

// read notes a use of one of the scope's columns, and follows fields from it.
func (s *scope) read(v builtin.Value, fields []string, at fault.Position) builtin.Value {
	u := use{kind: columnUse, name: v.Name, position: at, within: []string{v.SQL}}
	v = s.members(v, fields, at, &u)
	s.uses = append(s.uses, u)
	return v
}

func (s *scope) members(v builtin.Value, fields []string, at fault.Position, u *use) builtin.Value {
	for _, field := range fields {
		if !v.Valid() {
			break
		}
		var err error
		v, err = s.env.Member(v, field)
		if s.report(at, err); u != nil {
			u.within = append(u.within, v.SQL)
		}
	}
	return v
}

// find returns the columns that the start of a name matches, and the rest of the name.
func (s *scope) find(parts []string) (matches []column, fields []string) {
	for qualifiers := min(3, len(parts)-1); qualifiers >= 0; qualifiers-- {
		for _, hidden := range []bool{false, true} {
			for _, c := range s.columns {
				if c.hidden == hidden && strings.EqualFold(c.Name, parts[qualifiers]) && c.answersTo(parts[:qualifiers]) {
					matches = append(matches, c)
				}
			}
			if len(matches) > 0 {
				return matches, parts[qualifiers+1:]
			}
		}
	}
	return nil, nil
}

func (c column) answersTo(qualifier []string) bool {
	if len(qualifier) == 0 {
		return !c.merged
	}
	return len(qualifier) <= len(c.table) && slices.EqualFunc(qualifier, c.table[len(c.table)-len(qualifier):], strings.EqualFold)
}

func (s *scope) alias(name string) (item, bool) {
	i := slices.IndexFunc(s.items, func(it item) bool { return it.Named && strings.EqualFold(it.Name, name) })
	if i < 0 {
		return item{}, false
	}
	return s.items[i], true
}

// reuse repeats a select item's expression.
func (s *scope) reuse(it item, at fault.Position) builtin.Value {
	if it.Random() && s.aliasFirst == nil {
		return s.fail(at, "%s is random, and would differ if computed again: select it in a subquery first", it.Name)
	}
	for _, u := range it.uses {
		u.within = slices.Clone(u.within)
		s.uses = append(s.uses, u)
	}
	s.expressions += len(it.uses)
	return it.Value
}

func qualifiedNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		if names[i] = c.Name; len(c.table) > 0 {
			names[i] = c.table[len(c.table)-1] + "." + c.Name
		}
	}
	return names
}

func (s *scope) visibleNames(qualified bool) []string {
	var names []string
	for owner := s; owner != nil; owner = owner.outer {
		if qualified {
			names = append(names, qualifiedNames(owner.columns)...)
			continue
		}
		for _, c := range owner.columns {
			names = append(names, c.Name)
		}
	}
	for _, it := range s.items {
		names = append(names, it.Name)
	}
	return names
}

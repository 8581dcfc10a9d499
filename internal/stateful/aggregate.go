package stateful

import (
	"context"
	"fmt"
	"strings"

	"sluice/internal/schema"
)

// GroupColumn identifies, in the target of a complete result, the group of a row.
const GroupColumn = schema.InternalPrefix + "group"

// Grouping is what the operators that gather rows by keys have in common.
type Grouping struct {
	// Name tells the operator from the flow's others.
	Name string
	// Input gives Columns, among them Keys and ExpiryColumn.
	Input         Query
	Columns, Keys schema.Columns
	// Computed are those of Columns whose names depend on how the query was translated.
	Computed []string
	// Late is nil if no key is an event time, and then nothing expires.
	Late *Lateness
}

// admit quarantines the step's late rows, and returns a query for the others.
func (g Grouping) admit(ctx context.Context, s *Step) (string, error) {
	return "SELECT * FROM (" + g.Input.Over(s.Relations) + ") WHERE " + outlives(s.Before), g.Late.quarantine(ctx, s)
}

// Aggregate gathers the partial results, or else the rows, of groups, and passes on
// all that it has of a group for the next stage to merge. With an event time among
// its keys, it passes each group on once, as it expires. Without, it gives the
// complete result.
type Aggregate struct {
	Grouping
	// Merged is a select list that merges a group's partial results into fewer, or "".
	Merged string
	// Groups expire only at Phase plus multiples of Period, if that is not 0.
	Period, Phase int64
	// OnlyChanged limits a complete result to the groups that the step changed.
	OnlyChanged bool

	groups *Table
}

// Tables implements Operator.
func (a *Aggregate) Tables() []*Table {
	if a.groups == nil {
		a.groups = newTable(a.Name, "its groups", a.Columns)
		a.groups.computed = a.Computed
	}
	return []*Table{a.groups}
}

// Run implements Operator.
func (a *Aggregate) Run(ctx context.Context, s *Step) (rows string, changed bool, err error) {
	if s.Feeds(a.Input) {
		if rows, err = a.admit(ctx, s); err == nil {
			err = a.groups.add(ctx, s, rows)
		}
	}
	switch {
	case a.Late != nil:
		return a.groups.where(s.expiring()), a.period(s.After) > a.period(s.Before), err
	case a.givesAll(s):
		return a.groups.where("true"), a.groups.added > 0 || a.groups.outdated, err
	default:
		return fmt.Sprintf("SELECT * FROM %s a SEMI JOIN (%s) b ON %s", a.groups.name, a.groups.where(s.added()), sameKeys(a.Keys, "a", "b")),
			a.groups.added > 0, err
	}
}

func (a *Aggregate) period(watermark int64) int64 {
	if a.Period == 0 {
		return watermark
	}
	return floor(watermark-a.Phase, a.Period)
}

func floor(n, multiple int64) int64 { return n - (n%multiple+multiple)%multiple }

func (a *Aggregate) givesAll(s *Step) bool { return !a.OnlyChanged || s.Edited || a.groups.outdated }

// ChangedGroups returns a query for the GroupColumn of each group that Run has
// passed on, or "" if it passed on all.
func (a *Aggregate) ChangedGroups(s *Step) string {
	if a.givesAll(s) {
		return ""
	}
	return fmt.Sprintf("SELECT %s AS %s FROM (%s)", a.GroupID(), GroupColumn, a.groups.where(s.added()))
}

// GroupID is the expression for GroupColumn.
func (a *Aggregate) GroupID() string {
	parts := []string{"''"}
	for _, key := range a.Keys {
		value := key.Quoted()
		if key.Type.Kind == schema.Double || key.Type.Kind == schema.Float {
			value = "CASE WHEN " + value + " = 0 THEN 0 ELSE " + value + " END" // -0 is in the group of 0
		}
		parts = append(parts, "to_json("+value+")")
	}
	return "concat(" + strings.Join(parts, ", ',', ") + ")"
}

// Save implements Operator.
func (a *Aggregate) Save(ctx context.Context, s *Step) error {
	if a.Merged == "" {
		return a.groups.saveUnexpired(ctx, s)
	}
	live := a.groups.where(outlives(s.After))
	merged := fmt.Sprintf("SELECT %s, %s, max(%s) AS %[3]s FROM (%s) GROUP BY ALL", a.Merged, ExpiryColumn, stepColumn, live)
	return a.groups.save(ctx, s, live, merged)
}

// Distinct passes on each combination of keys once, when it first comes.
type Distinct struct {
	Grouping
	seen *Table
}

// Tables implements Operator.
func (d *Distinct) Tables() []*Table {
	if d.seen == nil {
		d.seen = newTable(d.Name, "de-duplication", d.Columns)
		d.seen.followsInput, d.seen.computed = true, d.Computed
	}
	return []*Table{d.seen}
}

// Run implements Operator.
func (d *Distinct) Run(ctx context.Context, s *Step) (rows string, changed bool, err error) {
	if s.Feeds(d.Input) {
		if rows, err = d.admit(ctx, s); err == nil {
			// Comparing expiries lets DuckDB skip the rows of other times.
			err = d.seen.add(ctx, s, fmt.Sprintf("SELECT * FROM (%s) a ANTI JOIN %s b ON a.%s = b.%[3]s AND %s",
				rows, d.seen.name, ExpiryColumn, sameKeys(d.Keys, "a", "b")))
		}
	}
	return d.seen.where(s.added()), d.seen.added > 0, err
}

// Save implements Operator.
func (d *Distinct) Save(ctx context.Context, s *Step) error { return d.seen.saveUnexpired(ctx, s) }

package stateful

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/duck"
	"sluice/internal/schema"
)

// JoinKind is DuckDB's name for a kind of join.
type JoinKind string

// The kinds of join.
const (
	Inner JoinKind = "INNER"
	Left  JoinKind = "LEFT"
	Right JoinKind = "RIGHT"
	Full  JoinKind = "FULL"
	Semi  JoinKind = "SEMI"
	Anti  JoinKind = "ANTI"
)

// Pads reports whether the unmatched rows of a side, 0 or 1, are in the result.
func (k JoinKind) Pads(side int) bool {
	return k == Full || side == 0 && (k == Left || k == Anti) || side == 1 && k == Right
}

// Tracks reports whether the result depends on which rows of a side have matched.
func (k JoinKind) Tracks(side int) bool { return k.Pads(side) || side == 0 && k == Semi }

// SideAliases name the sides in a join's condition.
var SideAliases = [2]string{"l", "r"}

// JoinedName is what a join's result calls a column of a side.
func JoinedName(side int, column string) string { return SideAliases[side] + "_" + column }

// narrowFrom is the size from which it pays to work out which rows can match.
const narrowFrom = 20_000

// Join joins two streams. A pair comes in the step that completes it, and a row that
// found no partner when it expires.
type Join struct {
	// Name tells the operator from the flow's others.
	Name  string
	Kind  JoinKind
	Sides [2]JoinSide
	// On is a condition, not a whole query.
	On Query
}

// JoinSide is one input of a join.
type JoinSide struct {
	// Input gives Columns, among them LateColumn and ExpiryColumn. The expiry is Never
	// for a row that can match nothing. A row matches none that is late only after it
	// has expired.
	Input   Query
	Columns schema.Columns
	// Late is nil if the side has no event time.
	Late *Lateness

	// matched is nil unless the join tracks this side.
	rows, matched *Table
}

// Columns are those of the join's result.
func (j *Join) Columns() (columns schema.Columns) {
	for i, side := range j.Sides {
		for _, column := range side.Columns {
			columns = append(columns, schema.Column{Name: JoinedName(i, column.Name), Type: column.Type})
		}
	}
	return columns
}

// Tables implements Operator.
func (j *Join) Tables() (tables []*Table) {
	for i, name := range []string{"left", "right"} {
		side, holds := &j.Sides[i], "the "+name+" side of a join"
		if side.rows == nil {
			columns := side.Columns
			if j.Kind.Tracks(i) {
				columns = append(slices.Clip(columns), longColumn(numberColumn))
				side.matched = newRoster(j.Name+" "+name+" matched", holds)
			}
			side.rows = newTable(j.Name+" "+name, holds, columns)
			side.rows.followsInput, side.rows.files = true, true
		}
		if tables = append(tables, side.rows); side.matched != nil {
			tables = append(tables, side.matched)
		}
	}
	return tables
}

// Run implements Operator.
func (j *Join) Run(ctx context.Context, s *Step) (rows string, changed bool, err error) {
	for i := range j.Sides {
		if err := j.admit(ctx, s, i); err != nil {
			return "", false, err
		}
	}
	parts, err := j.pairs(ctx, s)
	if err == nil && j.Kind != Inner {
		parts, err = j.outcomes(ctx, s, parts)
	}
	changed = len(parts) > 0
	if !changed || j.Kind != Inner {
		parts = append(parts, j.Columns().EmptyQuery())
	}
	return union(parts), changed, err
}

func union(queries []string) string {
	return "(" + strings.Join(queries, ") UNION ALL BY NAME (") + ")"
}

// admit stores a side's new rows. An inner join takes late ones too, since they
// cannot make an earlier result wrong.
func (j *Join) admit(ctx context.Context, s *Step, i int) error {
	side := j.Sides[i]
	if !s.Feeds(side.Input) {
		return nil
	}
	rows := "SELECT * FROM (" + side.Input.Over(s.Relations) + ") WHERE true"
	if !j.Kind.Pads(i) {
		rows += " AND " + outlives(Never)
	}
	if j.Kind != Inner {
		rows += fmt.Sprintf(" AND %s > %d", LateColumn, s.Before)
	}
	if side.matched != nil {
		rows = numbered(rows)
	}
	if err := side.rows.add(ctx, s, rows); err != nil || !side.Late.possible(s) {
		return err
	}
	if j.Kind != Inner {
		return side.Late.quarantine(ctx, s)
	}
	var late int64
	count := "SELECT count(*) FROM (" + side.rows.fresh(s, fmt.Sprintf("%s <= %d", LateColumn, s.Before)) + ")"
	err := s.Draft.DB.QueryRowContext(ctx, count).Scan(&late)
	s.Late += late
	return duck.Classify(err)
}

// pairs returns queries for the pairs in which at least one row is new.
func (j *Join) pairs(ctx context.Context, s *Step) (parts []string, err error) {
	for i, side := range j.Sides {
		other := j.Sides[1-i].rows
		if side.rows.added == 0 || other.rows == 0 {
			continue
		}
		partners := outlives(s.Before)
		if other.added > 0 && i == 0 {
			partners = "(" + partners + " OR " + s.added() + " AND " + outlives(Never) + ")"
		} else if other.added > 0 {
			partners += " AND NOT " + s.added()
		}
		var from [2]string
		from[i] = side.rows.fresh(s, outlives(Never))
		if other.rows >= narrowFrom {
			if partners, err = narrow(ctx, s, partners, from[i]); err != nil {
				return nil, err
			}
		}
		if from[1-i], err = other.all(ctx, partners); err != nil {
			return nil, err
		}
		pairs := j.On
		pairs.SQL = fmt.Sprintf("SELECT %s, %s FROM (%s) %s JOIN (%s) %s ON %s", j.values(0), j.values(1), from[0], SideAliases[0], from[1], SideAliases[1], j.On.SQL)
		parts = append(parts, pairs.Over(s.Relations))
	}
	return parts, nil
}

// narrow limits a condition to the times that some new row can match. While a
// backlog holds the watermark, that is a small part of the state.
func narrow(ctx context.Context, s *Step, condition, fresh string) (string, error) {
	var earliest, latest int64
	span := fmt.Sprintf("SELECT coalesce(min(%s) FILTER (%[1]s < %d), %d), coalesce(max(%s), %[3]d) FROM (%[5]s)", LateColumn, Forever, Never, ExpiryColumn, fresh)
	err := s.Draft.DB.QueryRowContext(ctx, span).Scan(&earliest, &latest)
	return fmt.Sprintf("%s AND %s >= %d AND %s <= %d", condition, ExpiryColumn, earliest, LateColumn, latest), duck.Classify(err)
}

// values selects a side's columns under the result's names.
func (j *Join) values(i int) string {
	return j.Sides[i].rows.columns.Join(func(c schema.Column) string {
		return SideAliases[i] + "." + c.Quoted() + " AS " + schema.QuoteName(JoinedName(i, c.Name))
	})
}

// outcomes notes which rows have matched, and returns queries for the result of a
// join that is not inner.
func (j *Join) outcomes(ctx context.Context, s *Step, pairs []string) (parts []string, err error) {
	if len(pairs) > 0 {
		staged, count, err := s.Draft.Stage(ctx, union(pairs))
		if err == nil && count > 0 {
			err = j.noteMatches(ctx, s, staged)
		}
		if err != nil {
			return nil, err
		}
		if count > 0 && j.Kind != Semi && j.Kind != Anti {
			parts = append(parts, "FROM "+staged)
		}
	}
	for i, side := range j.Sides {
		var wanted, listing string
		var kind JoinKind
		switch {
		case j.Kind.Pads(i) && (s.After > s.Before || side.rows.added > 0):
			wanted, kind, listing = fmt.Sprintf("%s <= %d AND (%s OR %s)", ExpiryColumn, s.After, outlives(s.Before), s.added()), Anti, "true"
		case j.Kind == Semi && i == 0 && side.matched.added > 0:
			wanted, kind, listing = "true", Semi, s.added()
		default:
			continue
		}
		rows, err := side.rows.all(ctx, wanted)
		if err != nil {
			return nil, err
		}
		alias := SideAliases[i]
		parts = append(parts, fmt.Sprintf("SELECT %s FROM (%s) %s %s JOIN (%s) m ON %s", j.values(i), rows, alias, kind, side.matched.where(listing), listed("m", alias)))
	}
	return parts, nil
}

func (j *Join) noteMatches(ctx context.Context, s *Step, pairs string) error {
	for i, side := range j.Sides {
		if side.matched == nil {
			continue
		}
		rows := fmt.Sprintf("SELECT DISTINCT %s AS %s, %s AS %s, %s FROM %s",
			JoinedName(i, stepColumn), stepColumn, JoinedName(i, numberColumn), numberColumn, JoinedName(i, ExpiryColumn), pairs)
		if err := side.matched.add(ctx, s, fmt.Sprintf("SELECT * FROM (%s) a ANTI JOIN %s m ON %s", rows, side.matched.name, listed("m", "a"))); err != nil {
			return err
		}
	}
	return nil
}

// Save implements Operator.
func (j *Join) Save(ctx context.Context, s *Step) error {
	for _, table := range j.Tables() {
		if err := table.saveUnexpired(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

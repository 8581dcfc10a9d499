package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
)

// field is a column of the source. Its JSON form is stored in stream positions.
type field struct {
	schema.Column
	Spelling typing.Spelling `json:"spelling,omitempty"`

	// fresh fields were added by the current load, which may still retype them.
	fresh bool
	// exceptions has the current load's files that are in another spelling.
	exceptions map[int]typing.Spelling
}

type fields []field

func (fs fields) index(name string) int {
	return slices.IndexFunc(fs, func(f field) bool { return strings.EqualFold(f.Name, name) })
}

// isDeclared reports whether the user chose a column's type.
func (s settings) isDeclared(name string) bool {
	return s.declared.Index(name) >= 0 || s.hints.fixes(name)
}

// withDeclared returns the fields, none of them fresh, as the options now have
// them: those may have been edited since the fields were stored.
func (s settings) withDeclared(known fields) fields {
	var result fields
	for _, column := range s.declared {
		result = append(result, field{Column: column})
	}
	for _, f := range known {
		if i := result.index(f.Name); i < 0 {
			f.Type = s.hints.apply(f.Column)
			result = append(result, field{Column: f.Column, Spelling: f.Spelling})
		} else if result[i].Type.Equal(f.Type) {
			result[i].Spelling = f.Spelling
		}
	}
	return result
}

// evolve takes the scans' new columns into the schema, as far as the mode allows.
// One that is only text is left without a kind.
func (l *load) evolve() error {
	first := len(l.fields) == 0
	l.fields = l.withDeclared(l.fields)
	for i := range l.fields {
		l.fields[i].fresh = first
	}
	for _, s := range l.scans {
		if l.streaming && s.files[0].headerOnly || l.rejectStranger(s) {
			continue
		}
		if err := l.addColumns(s, first); err != nil {
			return err
		}
		if err := l.mergeTypes(s); err != nil {
			return err
		}
	}
	if first && !slices.ContainsFunc(l.scans, l.showsColumns) {
		l.fields = nil
		return nil
	}
	return l.applyHints()
}

// applyHints also checks the size of the schema that results.
func (l *load) applyHints() error {
	for _, h := range l.hints {
		if l.fields.index(h.path[0]) < 0 {
			l.fields = append(l.fields, field{Column: schema.Column{Name: h.path[0], Type: schema.Of(schema.Void)}, fresh: true})
		}
	}
	leaves := 0
	for i, f := range l.fields {
		if f.Type.Kind != "" || l.hints.fixes(f.Name) {
			l.fields[i].Type = l.hints.apply(f.Column)
		}
		leaves += typing.Leaves(l.fields[i].Type)
	}
	if leaves > typing.MaxFields {
		return fault.Userf("read %s: the columns and their nested fields number more than %d, the limit; "+
			"choose some with the option schema, or make an object a MAP with schemaHints", origin(l.files), typing.MaxFields)
	}
	return nil
}

func (l *load) showsColumns(s *scan) bool {
	return len(s.inputs) > 0 && !s.files[0].done && (!l.streaming || !s.files[0].headerOnly)
}

// rejectStranger gives up on CSV files that share no column with an established
// schema. Such a file has lost its header, or belongs somewhere else.
func (l *load) rejectStranger(s *scan) bool {
	bound, _ := s.bind(l.fields)
	if len(l.fields) == 0 || l.fields[0].fresh && l.declared == nil || len(s.inputs) == 0 || !s.inputs[0].loose ||
		slices.ContainsFunc(bound, func(in *input) bool { return in != nil && !in.partition }) {
		return false
	}
	for _, file := range s.files {
		file.giveUp(fmt.Errorf("its header, which starts with %.60q, has none of the known columns, such as %s", s.inputs[0].name, l.fields[0].Name))
	}
	return true
}

func (l *load) addColumns(s *scan, first bool) error {
	_, unknown := s.bind(l.fields)
	if l.format == formatJSON { // Spark lists keys by name, then partitions
		keys := slices.IndexFunc(unknown, func(in *input) bool { return in.partition })
		if keys < 0 {
			keys = len(unknown)
		}
		slices.SortStableFunc(unknown[:keys], func(a, b *input) int { return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	}
	for _, in := range unknown {
		if in.name == "" || l.fields.index(in.name) >= 0 || strings.EqualFold(in.name, l.rescued) ||
			strings.HasPrefix(strings.ToLower(in.name), schema.InternalPrefix) {
			continue
		}
		origin := cmp.Or(in.origin, s.files[0]).URL
		switch {
		case first && (l.declared == nil || in.partition), l.evolution == evolveAdd, l.evolution == evolveWiden:
			l.fields = append(l.fields, field{Column: schema.Column{Name: in.name}, fresh: true})
		case l.evolution == evolveFail:
			return newColumnError(origin, in.name)
		case l.rescued == "" && l.declared == nil:
			l.warnOnce(fmt.Sprintf("the new column %s under %s is not read, since schemaEvolutionMode is none; set rescuedDataColumn to keep it",
				in.name, l.Values["path"]))
		}
	}
	return nil
}

func newColumnError(origin, name string) error {
	return fault.Userf("read %s: the column %s is new or has new fields, and schemaEvolutionMode is %s; add it with schemaHints, or remove the file",
		origin, name, evolveFail)
}

// mergeTypes takes in the types that JSON and Parquet show.
func (l *load) mergeTypes(s *scan) error {
	bound, _ := s.bind(l.fields)
	for i, in := range bound {
		f := &l.fields[i]
		switch {
		case in == nil || in.seen.Kind == "" || l.isDeclared(f.Name):
		case f.fresh && in.typed == "" && !l.Bool("inferColumnTypes"):
			f.Type = schema.Of(schema.String)
		case f.fresh && f.Type.Kind == "":
			f.Type = in.seen
		case f.fresh:
			f.Type = typing.Merge(f.Type, in.seen)
		case l.evolution == evolveAdd, l.evolution == evolveWiden:
			f.Type = typing.Grow(f.Type, in.seen, l.evolution == evolveWiden)
		case l.evolution == evolveFail && !typing.Grow(f.Type, in.seen, false).Equal(f.Type):
			return newColumnError(cmp.Or(in.origin, s.files[0]).URL, f.Name)
		}
	}
	return nil
}

package pgcatalog

import (
	"context"
	_ "embed" // for the definitions
	"encoding/json"
	"regexp"
	"strings"

	"sluice/internal/access"
	"sluice/internal/duck"
	"sluice/internal/schema"
)

const systemSchema = "pg_catalog"

var (
	//go:embed relations.sql
	filledRelations string
	//go:embed empty.txt
	emptyRelations string

	// relations holds SQL by full name.
	relations = readRelations()
	mention   = regexp.MustCompile(`@[\w.]+`)
)

func readRelations() map[string]string {
	found := map[string]string{}
	for _, section := range strings.Split(filledRelations, "\n-- # ")[1:] {
		name, sql, _ := strings.Cut(section, "\n")
		found[qualified(name)] = sql
	}
	for name, columns := range entries(emptyRelations) {
		var items []string
		for column := range strings.FieldsSeq(columns) {
			column, duckType, typed := strings.Cut(column, ":")
			if !typed {
				duckType = "text"
			}
			items = append(items, "NULL::"+strings.Replace(duckType, "oid", "UINTEGER", 1)+" AS "+schema.QuoteName(column))
		}
		found[qualified(name)] = "SELECT " + strings.Join(items, ", ") + " WHERE false"
	}
	return found
}

// entries reads lines of "key key = value". An indented line continues the one before.
func entries(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\n  ", " ")) {
		if keys, value, ok := strings.Cut(line, " = "); ok && !strings.HasPrefix(line, "#") {
			for key := range strings.FieldsSeq(keys) {
				found[key] = strings.TrimSpace(value)
			}
		}
	}
	return found
}

func qualified(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return systemSchema + "." + name
}

// System returns the SQL of a relation of pg_catalog or information_schema, and
// "" for any other name. It is a query.Session's System.
func (s *Scope) System(ctx context.Context, reader *access.Judge, name []string) (string, error) {
	if len(name) == 3 && strings.EqualFold(name[0], s.Database) {
		name = name[1:]
	}
	if len(name) != 2 {
		return "", nil
	}
	return s.expand(ctx, reader, relations[strings.ToLower(name[0]+"."+name[1])])
}

// expand replaces each @name with that relation, or else with that fact. What it
// puts in is not read again, so names and comments stay text.
func (s *Scope) expand(ctx context.Context, reader *access.Judge, sql string) (_ string, err error) {
	return mention.ReplaceAllStringFunc(sql, func(name string) (replacement string) {
		if err != nil {
			return ""
		}
		if relation, ok := relations[qualified(name[1:])]; ok {
			replacement, err = s.expand(ctx, reader, relation)
			return "(" + replacement + ")"
		}
		replacement, err = s.literal(ctx, reader, name[1:])
		return replacement
	}), err
}

func (s *Scope) literal(ctx context.Context, reader *access.Judge, name string) (string, error) {
	if literal, known := s.facts[name]; known {
		return literal, nil
	}
	if name == "database" {
		return duck.String(s.Database), nil
	}
	rows, err := facts[name](s, ctx, reader)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(rows)
	if s.facts == nil {
		s.facts = map[string]string{}
	}
	s.facts[name] = duck.String(string(encoded))
	return s.facts[name], err
}

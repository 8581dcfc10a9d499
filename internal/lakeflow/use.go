package lakeflow

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/sqltoken"
)

// Use is a USE statement, which lasts to the end of its file. Catalog is "" if it stays.
type Use struct {
	Position        fault.Position
	Catalog, Schema string
}

// Uses are in the order of their files.
type Uses []Use

// At gives the catalog and schema in force at a place, from the pipeline's own.
func (uses Uses) At(at fault.Position, catalog, schema string) (string, string) {
	for _, use := range uses {
		if use.Position.File == at.File && comparePositions(use.Position, at) < 0 {
			if schema = use.Schema; use.Catalog != "" {
				catalog = use.Catalog
			}
		}
	}
	return catalog, schema
}

// use reads what follows USE. As in Databricks, choosing a catalog resets the schema.
func (p *parser) use(at fault.Position) {
	isCatalog := p.acceptOne("CATALOG", "SCHEMA", "DATABASE", "NAMESPACE") == "CATALOG"
	var parts []string
	for more := true; more; more = !isCatalog && len(parts) == 1 && p.Accept(".") {
		part := p.Peek()
		if part.Kind == sqltoken.String && part.Text != "" {
			p.Next()
		} else {
			part = p.Name("a name")
		}
		p.checkNamePart(part)
		parts = append(parts, strings.ToLower(part.Text))
	}
	if isCatalog {
		parts = append(parts, "default")
	} else if len(parts) == 1 {
		parts = slices.Insert(parts, 0, "")
	}
	p.made.Uses = append(p.made.Uses, Use{Position: at, Catalog: parts[0], Schema: parts[1]})
}

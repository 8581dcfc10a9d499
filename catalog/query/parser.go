package query

import (
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/guard"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// parser reads a command.
type parser struct {
	*sqltoken.Cursor
	text string
	path guard.Path
}

// command returns nil for a statement that is DuckDB's to read.
func (p parser) command() *command {
	switch {
	case p.At("GRANT", "REVOKE"):
		return p.grant()
	case p.Accept("SHOW"):
		return p.show()
	case p.Accept("CREATE"):
		return p.create()
	case p.Accept("ALTER"):
		return p.alter()
	case p.Accept("DROP"):
		return p.drop()
	case p.Accept("COMMENT ON"):
		return p.comment()
	case p.Accept("DESCRIBE", "DESC") && !p.At("SELECT", "WITH", "FROM", "VALUES", "("):
		return p.describe()
	default:
		return nil
	}
}

func (p parser) nameParts() []string {
	parts := []string{p.Name("a name").Text}
	for p.Accept(".") {
		parts = append(parts, p.Name("a name").Text)
	}
	return parts
}

func (p parser) named(class store.Class) store.Ref { return p.path.Complete(class, p.nameParts()) }

// word reads a name that may also be written as a string: a principal, a path.
func (p parser) word(what string) string {
	if p.Peek().Kind == sqltoken.String {
		return p.Text(what)
	}
	return p.Name(what).Text
}

var objectKeywords = []struct {
	phrase string
	class  store.Class
}{
	{"METASTORE", store.MetastoreClass}, {"CATALOG", store.CatalogClass},
	{"SCHEMA", store.SchemaClass}, {"DATABASE", store.SchemaClass},
	{"TABLE", store.DatasetClass}, {"STREAMING TABLE", store.DatasetClass},
	{"VIEW", store.DatasetClass}, {"MATERIALIZED VIEW", store.DatasetClass}, {"SINK", store.DatasetClass},
	{"FUNCTION", store.FunctionClass}, {"PIPELINE", store.PipelineClass}, {"JOB", store.PipelineClass},
	{"LOCATION", store.LocationClass}, {"EXTERNAL LOCATION", store.LocationClass},
	{"SECRET SCOPE", store.SecretScopeClass}, {"ADDRESS", store.AddressClass},
}

// class reads the type of an object. With none, it is a table or view.
func (p parser) class() (class store.Class, phrase string) {
	for _, keyword := range objectKeywords {
		if !p.At(keyword.phrase+" .") && p.Accept(keyword.phrase) {
			return keyword.class, keyword.phrase
		}
	}
	return store.DatasetClass, ""
}

func (p parser) object() store.Ref {
	class, _ := p.class()
	return p.objectOf(class)
}

func (p parser) objectOf(class store.Class) store.Ref {
	switch class {
	case store.MetastoreClass:
		return store.Metastore
	case store.DatasetClass, store.FunctionClass, store.SchemaClass:
		return p.named(class)
	}
	ref, err := access.Identify(class, p.word("the name of a "+string(class)))
	if err != nil {
		p.Failf(fault.Position{}, "%s", err)
	}
	return ref
}

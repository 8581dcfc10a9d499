package query

import (
	"context"
	"strings"

	"sluice/internal/access"
	"sluice/internal/store"
)

// privilegeSynonyms are Unity Catalog's names for what is one privilege here.
var privilegeSynonyms = []string{"CREATE TABLE", "CREATE SCHEMA", "CREATE CATALOG", "CREATE FUNCTION", "CREATE MATERIALIZED VIEW"}

// grant reads GRANT privileges ON object TO principals, or REVOKE ... FROM.
func (p parser) grant() *command {
	tag, preposition, apply := "GRANT", "TO", (*access.Judge).Grant
	if p.Next().Is("REVOKE") {
		tag, preposition, apply = "REVOKE", "FROM", (*access.Judge).Revoke
	}
	var privileges, principals []string
	p.List(func() { privileges = append(privileges, p.privilege()) })
	p.Expect("ON")
	object := p.object()
	p.Expect(preposition)
	p.List(func() { principals = append(principals, p.word("a user or group")) })
	return &command{tag: tag, change: func(ctx context.Context, judge *access.Judge) error {
		return apply(judge, ctx, privileges, object, principals...)
	}}
}

func (p parser) privilege() string {
	if p.Accept(privilegeSynonyms...) {
		return string(access.Create)
	}
	words := []string{p.Name("a privilege").Text}
	for !p.Done() && !p.At(",", "ON") {
		words = append(words, p.Name("ON").Text)
	}
	return strings.Join(words, " ")
}

// showGrants reads what follows SHOW GRANTS: [principal] [ON object].
func (p parser) showGrants() *command {
	var principal string
	if p.Accept("TO", "FOR") || !p.Done() && !p.At("ON") {
		principal = strings.ToLower(p.word("a user or group"))
	}
	var object store.Ref
	if p.Accept("ON") {
		object = p.object()
	}
	return &command{
		tag: "SHOW GRANTS", columns: texts("principal", "privilege", "object_type", "object"),
		list: func(ctx context.Context, _ *Service, judge *access.Judge) (rows [][]any, err error) {
			grants, err := judge.Grants(ctx, object)
			for _, grant := range grants {
				if principal == "" || principal == grant.Principal {
					rows = append(rows, []any{grant.Principal, grant.Privilege, grant.On.Class, grant.On.Name})
				}
			}
			return rows, err
		},
	}
}

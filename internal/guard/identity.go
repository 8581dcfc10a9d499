package guard

import (
	"slices"

	"sluice/internal/fault"
	"sluice/internal/sqltree"
)

// IdentityFunctions say who is reading. Binding replaces them with the answer,
// also inside views and policies.
var IdentityFunctions = []string{"current_user", "session_user", "current_role", "is_account_group_member", "is_member"}

// ownFunctions are all that binding replaces.
var ownFunctions = slices.Concat(IdentityFunctions,
	[]string{"current_catalog", "current_database", "current_schema", "event_log", "quarantine", "table_changes"})

func (b *binder) bindIdentity(query *sqltree.Node, s scope) error {
	path := b.path(s)
	answers := map[string]string{
		"current_user": b.reader.Name, "session_user": b.reader.Name, "current_role": b.reader.Name,
		"current_catalog": path.Catalog, "current_database": path.Catalog, "current_schema": path.Schema,
	}
	for n := range query.Walk() {
		for _, item := range n.List("select_list") {
			if name := calledName(item); item.Class() == "FUNCTION" && slices.Contains(ownFunctions, name) || answers[name] != "" {
				item.DefaultAlias(name)
			}
		}
		name := calledName(n)
		if answer, known := answers[name]; known {
			n.Become(text(answer))
		} else if n.Class() == "FUNCTION" && (name == "is_account_group_member" || name == "is_member") {
			if len(n.Arguments()) != 1 {
				return fault.Userf("%s takes the name of one group", name)
			}
			var groups []*sqltree.Node
			for _, group := range b.reader.Groups {
				groups = append(groups, text(group))
			}
			n.Become(callLike(n, "list_contains", callLike(n, "list_value", groups...), callLike(n, "lower", n.Arguments()...)))
		}
	}
	return nil
}

// calledName is a function's name, also where it is written without parentheses.
func calledName(n *sqltree.Node) string {
	if n.Class() == "FUNCTION" || n.Class() == "COLUMN_REF" && len(n.Name()) == 1 {
		return functionName(n)
	}
	return ""
}

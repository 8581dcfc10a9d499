package wire

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jeroenrinzema/psql-wire/codes"

	"sluice/catalog/query"
	"sluice/internal/sqltoken"
	"sluice/internal/store"
)

// command is a statement about the session itself.
type command struct {
	columns []query.Column
	// query is the one inside it, whose parameters are the command's.
	query string
	run   func(ctx context.Context, arguments []string) (*rows, error)
}

// action is a command that gives no rows.
func action(tag string, do func(context.Context) error) *command {
	return &command{run: func(ctx context.Context, _ []string) (*rows, error) {
		if err := do(ctx); err != nil {
			return nil, err
		}
		return listed(tag, nil), nil
	}}
}

func nothing(context.Context) error { return nil }

// parser reads a command for a session.
type parser struct {
	*sqltoken.Cursor
	*session
	principal store.Principal
	text      string
}

// readCommand returns nil for a statement that is for package query.
func (s *session) readCommand(principal store.Principal, text string, tokens sqltoken.Tokens) (*command, error) {
	p := parser{sqltoken.NewCursor(tokens), s, principal, text}
	c := p.command()
	if c != nil && !p.Done() {
		p.Unexpected("the end of the statement")
	}
	if err := p.Err(); err != nil {
		return nil, failf(codes.Syntax, "%s", err)
	}
	return c, nil
}

func (p parser) command() *command {
	switch {
	case p.Accept("SET TRANSACTION"):
		_, refusal := p.modes()
		return action("SET", func(context.Context) error { return refusal })
	case p.Accept("SET SESSION CHARACTERISTICS AS TRANSACTION"):
		onlyReads, refusal := p.modes()
		return action("SET", func(ctx context.Context) error {
			if refusal != nil || onlyReads == "" {
				return refusal
			}
			return p.change(ctx, readOnly, []string{onlyReads}, false)
		})
	case p.Accept("SET"):
		return p.set()
	case p.Accept("RESET ALL"):
		return action("RESET", func(context.Context) error { p.resetSettings(); return nil })
	case p.Accept("RESET"):
		name := p.settingName()
		return action("RESET", func(ctx context.Context) error { return p.change(ctx, name, nil, false) })
	case p.Accept("SHOW"):
		return p.show()
	case p.Accept("DISCARD ALL"):
		return action("DISCARD ALL", p.discard)
	case p.Accept("DISCARD PLANS", "DISCARD SEQUENCES", "DISCARD TEMPORARY", "DISCARD TEMP"):
		return action("DISCARD", nothing)
	case p.Accept("UNLISTEN *"):
		return action("UNLISTEN", nothing)
	case p.Accept("DEALLOCATE PREPARE ALL", "DEALLOCATE ALL"):
		return action("DEALLOCATE ALL", func(context.Context) error { p.statements.Close(); return nil })
	case p.Accept("DEALLOCATE PREPARE", "DEALLOCATE"):
		name := p.identifier("a prepared statement")
		return action("DEALLOCATE", func(ctx context.Context) error { return p.statements.Delete(ctx, name) })
	case p.At("DECLARE", "FETCH", "CLOSE"):
		return p.cursorCommand()
	default:
		return p.transactionCommand()
	}
}

func (s *session) discard(context.Context) error {
	s.resetSettings()
	s.statements.Close()
	s.portals.Close()
	return nil
}

func (p parser) identifier(what string) string {
	token := p.Name(what)
	if token.Kind == sqltoken.Word {
		return strings.ToLower(token.Text)
	}
	return token.Text
}

func (p parser) settingName() string {
	switch {
	case p.Accept("TIME ZONE"):
		return timeZone
	case p.Accept("TRANSACTION ISOLATION LEVEL"):
		return "transaction_isolation"
	case p.Accept("SESSION AUTHORIZATION"):
		return "session_authorization"
	case p.Accept("SCHEMA"):
		return searchPath
	case p.Accept("NAMES"):
		return "client_encoding"
	}
	name := p.Name("a setting").Text
	for p.Accept(".") {
		name += "." + p.Name("a setting").Text
	}
	return canonical(name)
}

// set reads what follows SET.
func (p parser) set() *command {
	local := p.Accept("LOCAL")
	if !p.At("SESSION AUTHORIZATION") {
		p.Accept("SESSION")
	}
	name := p.settingName()
	p.Accept("TO", "=")
	var items []string
	if !p.Accept("DEFAULT", "LOCAL") {
		p.List(func() { items = append(items, p.value(name)) })
	}
	return action("SET", func(ctx context.Context) error { return p.change(ctx, name, items, local) })
}

// value reads one item of a setting's value, which may be several tokens, as -1.5 is.
func (p parser) value(name string) (item string) {
	if p.Done() {
		p.Unexpected("a value")
	}
	for !p.Done() && !p.At(",") {
		item += p.Next().Text
	}
	if name == searchPath && strings.ContainsAny(item, "$, ") {
		return `"` + item + `"`
	}
	return item
}

// show reads what follows SHOW, and leaves SHOW TABLES and its like.
func (p parser) show() *command {
	if p.Peek().Is("ALL") && len(p.Rest()) == 1 {
		p.Next()
		columns := []query.Column{{Name: "name", Type: "VARCHAR"}, {Name: "setting", Type: "VARCHAR"}}
		return &command{columns: columns, run: func(context.Context, []string) (*rows, error) {
			var values [][]string
			for _, name := range slices.Sorted(maps.Keys(p.settings.current)) {
				values = append(values, []string{name, p.settings.current[name]})
			}
			return listed("SHOW", columns, values...), nil
		}}
	}
	if p.At("ALL", "CATALOGS", "DATABASES", "SCHEMAS", "TABLES", "VIEWS", "FUNCTIONS", "GRANTS", "GRANT") {
		return nil
	}
	name := p.settingName()
	columns := []query.Column{{Name: name, Type: "VARCHAR"}}
	return &command{columns: columns, run: func(context.Context, []string) (*rows, error) {
		value, known := p.settings.current[name]
		if !known {
			return nil, unknownSetting(name)
		}
		return listed("SHOW", columns, []string{value}), nil
	}}
}

package lakeflow

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/project"
	"sluice/internal/sqltoken"
)

// Parse reads every statement of the files, with the settings filled in. Its
// error is fault.Findings, and comes with the statements that have no mistake.
func Parse(files []project.File, settings map[string]string) (*Script, error) {
	script := &Script{}
	var findings fault.Findings
	for _, file := range files {
		tokens, err := sqltoken.Lex(file.Path, file.Text)
		f := fileParser{script: script, settings: map[string]sqltoken.Setting{}, rest: split(tokens)}
		f.lexical, _ = errors.AsType[fault.Findings](err)
		for name, value := range settings {
			f.settings[name] = sqltoken.Setting{Text: value, SQL: value}
		}
		for len(f.rest) > 0 {
			f.statement(f.next())
		}
		findings = append(append(findings, f.lexical...), f.findings...)
	}
	return script, findings.Err()
}

// fileParser holds what lasts from one statement of a file to the next.
type fileParser struct {
	script   *Script
	settings map[string]sqltoken.Setting
	rest     []chunk
	lexical  fault.Findings // in file order
	findings fault.Findings
}

func (f *fileParser) next() chunk {
	next := f.rest[0]
	f.rest = f.rest[1:]
	return next
}

func (f *fileParser) statement(source chunk) {
	if source.tokens.StartWith("FOR") {
		f.loop(source)
		return
	}
	p, ok := f.parse(source, func(p *parser) {
		switch at := p.Peek().Position; {
		case p.Accept("SET"):
			p.set(f.settings)
		case p.Accept("USE"):
			p.use(at)
		default:
			p.statement()
		}
	})
	if !ok {
		f.script.Broken = append(f.script.Broken, p.creating...)
		return
	}
	f.script.Datasets = append(f.script.Datasets, p.made.Datasets...)
	f.script.Flows = append(f.script.Flows, p.made.Flows...)
	f.script.Sinks = append(f.script.Sinks, p.made.Sinks...)
	f.script.Functions = append(f.script.Functions, p.made.Functions...)
	f.script.Uses = append(f.script.Uses, p.made.Uses...)
}

// parse fills in the settings and reads one statement. It reports whether the
// statement has no mistake.
func (f *fileParser) parse(source chunk, read func(*parser)) (*parser, bool) {
	before := len(f.findings)
	for _, placeholder := range source.tokens.Placeholders() {
		if _, ok := f.settings[placeholder.Text]; !ok {
			f.findings.Addf(placeholder.Position, "%s is not set%s", placeholder, cmp.Or(
				fault.Suggest(placeholder.Text, slices.Collect(maps.Keys(f.settings))),
				"; add it under configuration in pipeline.yml, or pass --set "+placeholder.Text+"=VALUE"))
		}
	}
	tokens, err := source.tokens.Fill(f.settings)
	f.findings.Add(fault.Position{}, err)
	unfilled := slices.IndexFunc(tokens, func(t sqltoken.Token) bool { return t.Kind == sqltoken.Placeholder })
	if unfilled >= 0 && len(f.findings) == before {
		f.findings.Addf(tokens[unfilled].Position, "this setting's value holds %s, but one setting cannot refer to another", tokens[unfilled])
	}
	p, err := parseTokens(tokens, read)
	// Where tokens are missing, a syntax error would only repeat the finding.
	if unfilled >= 0 || f.garbled(source) {
		return p, false
	}
	f.findings.Add(fault.Position{}, err)
	return p, len(f.findings) == before
}

// garbled reports whether the lexer found a mistake within the statement.
func (f *fileParser) garbled(source chunk) bool {
	i, _ := slices.BinarySearchFunc(f.lexical, source.tokens[0].Position, func(finding fault.Finding, at fault.Position) int {
		return comparePositions(finding.Position, at)
	})
	return i < len(f.lexical) && (source.end.Line == 0 || comparePositions(f.lexical[i].Position, source.end) < 0)
}

func comparePositions(a, b fault.Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// set reads SET name = value. As in Spark, a bare ${name} then gives the value as
// written, with any quotes.
func (p *parser) set(settings map[string]sqltoken.Setting) {
	p.refuse(settingRefusals)
	at := p.Peek().Position
	name := p.key("a setting's name")
	p.Expect("=")
	value := p.Take(len(p.Rest()))
	if changesResults.MatchString(name) {
		p.Failf(at, "%s cannot be set: queries have Spark's default meaning, in the timezone of pipeline.yml", name)
	}
	setting := sqltoken.Setting{Text: value.String(), SQL: value.String()}
	if len(value) == 1 {
		setting.Text = value[0].Text
	}
	if p.Err() == nil {
		settings[name] = setting
	}
}

// chunk is the tokens of one statement, of which there is at least one.
type chunk struct {
	tokens sqltoken.Tokens
	end    fault.Position // of what ended it; zero at the end of the file
}

// split divides tokens into statements, also where a semicolon was forgotten. The
// head of a FOR EACH and its END FOR are statements of their own.
func split(tokens sqltoken.Tokens) []chunk {
	var chunks []chunk
	for len(tokens) > 0 {
		if tokens[0].Is(";") {
			tokens = tokens[1:]
			continue
		}
		n := 1
		for n < len(tokens) && !endsAt(tokens, n) {
			n++
		}
		next := chunk{tokens: tokens[:n:n]}
		if tokens = tokens[n:]; len(tokens) > 0 {
			next.end = tokens[0].Position
		}
		chunks = append(chunks, next)
	}
	return chunks
}

func endsAt(statement sqltoken.Tokens, n int) bool {
	rest := statement[n:]
	switch {
	case rest[0].Is(";"):
		return true
	case statement.StartWith("GRANT", "REVOKE", "SHOW"): // as in GRANT CREATE TABLE
		return false
	case statement.StartWith("FOR") && statement[max(0, n-2):].StartWith(") DO"):
		return true
	case rest.StartWith("END FOR"):
		return len(rest) == 2 || rest[2].Is(";") || startsStatement(rest[2:])
	default:
		return startsStatement(rest) && !statement[n-1].Is("AS") && !statement[n-1].Is("FLOW")
	}
}

func startsStatement(tokens sqltoken.Tokens) bool {
	if tokens[0].Is("CREATE") {
		return tokens[1:].StartWith("OR REFRESH", "OR REPLACE", "PRIVATE", "TEMPORARY", "TEMP", "STREAMING", "INCREMENTAL",
			"MATERIALIZED", "LIVE", "TABLE", "VIEW", "FLOW", "SINK", "FUNCTION")
	}
	return tokens.StartWith("APPLY CHANGES INTO", "AUTO CDC INTO", "FOR EACH ROW", "USE CATALOG", "USE SCHEMA")
}

// statement reads anything but SET, USE and FOR EACH.
func (p *parser) statement() {
	p.refuse(statementRefusals)
	switch first := p.Peek(); {
	case p.Accept("CREATE"):
		p.create()
	case p.At("APPLY CHANGES", "AUTO CDC"):
		flow := p.flowBody(nil)
		flow.Name = flow.Target
	case p.At("END FOR"):
		p.Failf(first.Position, "this END FOR has no FOR EACH")
	case !p.Done():
		p.Failf(first.Position, "a statement cannot start with %s%s", first, cmp.Or(
			fault.Suggest(first.Text, []string{"CREATE", "APPLY"}), "; expected CREATE, APPLY CHANGES INTO, FOR EACH, SET or USE"))
	}
}

func (p *parser) create() {
	p.Accept("OR REFRESH", "OR REPLACE")
	hidden := p.Accept("PRIVATE", "TEMPORARY", "TEMP")
	switch {
	case p.Accept("STREAMING TABLE", "STREAMING LIVE TABLE", "INCREMENTAL LIVE TABLE"):
		p.dataset(&Dataset{Kind: StreamingTable, Private: hidden})
	case p.Accept("MATERIALIZED VIEW", "LIVE TABLE"):
		p.dataset(&Dataset{Kind: MaterializedView, Private: hidden})
	case p.Accept("LIVE VIEW", "STREAMING LIVE VIEW", "INCREMENTAL LIVE VIEW"), hidden && p.Accept("VIEW", "STREAMING VIEW"):
		p.dataset(&Dataset{Kind: TemporaryView})
	case p.Accept("VIEW"):
		p.dataset(&Dataset{Kind: View})
	case p.Accept("FLOW"):
		p.flow()
	case p.Accept("SINK"):
		p.sink()
	case p.Accept("FUNCTION"):
		p.function()
	default:
		p.unknownKind()
	}
}

// unknownKind fails, but first notes the name that follows the mistake.
func (p *parser) unknownKind() {
	rest := p.Rest()
	if i := slices.IndexFunc(rest, func(t sqltoken.Token) bool { return t.Is("TABLE") || t.Is("VIEW") }); i >= 0 {
		ahead := parser{Cursor: sqltoken.NewCursor(rest[i+1:])}
		ahead.createdName()
		p.creating = ahead.creating
	}
	p.refuse(createRefusals)
	kinds := []string{"STREAMING TABLE", "MATERIALIZED VIEW", "TEMPORARY VIEW", "VIEW", "FLOW", "SINK", "FUNCTION"}
	written := rest[:min(2, len(rest))].String()
	if suggestion := fault.Suggest(written, append(kinds, "OR REFRESH")); suggestion != "" && written != "" {
		p.Failf(rest[0].Position, "cannot CREATE %s%s", written, suggestion)
	}
	p.Unexpected("one of " + strings.Join(kinds, ", "))
}

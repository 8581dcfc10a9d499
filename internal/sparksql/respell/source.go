package respell

import (
	"strings"
	"time"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/sqltoken"
)

// Source is a reference to a table, view or CTE, or a call that reads a source.
// In the text, either is a table.
type Source struct {
	Position  fault.Position
	Name      []string // in lower case, without a LIVE prefix; nil for a call
	Function  string
	Arguments []option.Given
	Stream    bool
	Watermark *Watermark
	// EventTime is the expression in WATERMARK expression AS name.
	EventTime sqltoken.Tokens
}

// Watermark is a WATERMARK clause.
type Watermark struct {
	Column   string
	Delay    time.Duration
	Position fault.Position
}

func isSourceFunction(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "read_") || name == "cloud_files" || name == "table_changes"
}

// isLogFunction knows the table functions that only queries of the catalog have.
func isLogFunction(name string) bool {
	return strings.EqualFold(name, "event_log") || strings.EqualFold(name, "quarantine")
}

func (r *respeller) source() {
	source := &Source{}
	source.Stream = r.At("STREAM") && (r.ahead(1).Is("(") || isName(r.ahead(1)) && !r.after(1).StartWith(afterRelation...) && !r.ahead(1).Is("AS"))
	if source.Stream {
		r.Next()
	}
	if source.Stream && r.At("(") && startsQuery(r.Rest()) {
		r.Failf(r.Peek().Position, "STREAM takes a table or a source: put it inside the subquery")
	}
	bracketed := source.Stream && r.Accept("(")
	r.sourceName(source)
	if bracketed {
		r.Expect(")")
	}
	if r.Accept("WITH (") {
		r.List(func() { r.tableOption(source) })
		r.Expect(")")
	}
	r.watermark(source)
	if r.relationAlias() && source.Watermark == nil {
		r.watermark(source)
	}
}

func (r *respeller) sourceName(source *Source) {
	first := r.Peek()
	source.Position = first.Position
	if r.At(afterRelation...) && !r.ahead(1).Is(".") {
		r.Unexpected("a table")
	}
	written := lower(r.path("a table"))
	switch {
	case r.At("(") && len(written) == 1 && isLogFunction(written[0]):
		r.Failf(first.Position, "a pipeline cannot read %s(): query it with `sluice sql` as the pipeline's owner", written[0])
	case r.At("(") && (len(written) > 1 || !isSourceFunction(written[0])):
		r.Failf(first.Position, "%s is not a source: those are read_files, read_kafka and the like", strings.Join(written, "."))
	case r.Accept("("):
		source.Function, source.Stream = written[0], source.Stream || written[0] == "cloud_files"
		written = []string{schema.InternalPrefix + "source"}
		if !r.At(")") {
			r.List(func() { r.sourceArgument(source) })
		}
		r.Expect(")")
	case len(written) > 3:
		r.Failf(first.Position, "a table's name has at most three parts: catalog.schema.table")
	case len(written) > 1 && written[0] == "live":
		source.Name = written[1:]
	default:
		source.Name = written
	}
	r.text.Sources[r.out.Len()] = source
	r.emitFor(first, QuotePath(written))
}

func (r *respeller) sourceArgument(source *Source) {
	given := option.Given{Position: r.Peek().Position}
	if isName(r.Peek()) && r.after(1).StartWith("=>", ".", "=") {
		given.Name = strings.Join(r.path("an option"), ".")
		r.Expect("=>")
	}
	if !r.Accept("MAP (") {
		source.Arguments = append(source.Arguments, r.optionValue(given))
		return
	}
	if !r.At(")") {
		r.List(func() {
			entry := option.Given{Position: r.Peek().Position, Name: r.Text("an option's name")}
			r.Expect(",")
			source.Arguments = append(source.Arguments, r.optionValue(entry))
		})
	}
	r.Expect(")")
}

// tableOption reads name [= value] in a table's WITH (...).
func (r *respeller) tableOption(source *Source) {
	given := option.Given{Position: r.Peek().Position, Value: "true"}
	if r.Peek().Kind == sqltoken.String {
		given.Name = r.Next().Text
	} else {
		given.Name = strings.Join(r.path("an option"), ".")
	}
	if r.Accept("=", "=>") || !r.At(",", ")") {
		given = r.optionValue(given)
	}
	source.Arguments = append(source.Arguments, given)
}

func (r *respeller) optionValue(given option.Given) option.Given {
	switch next := r.Peek(); {
	case r.At("SECRET ("):
		given.Value, given.Secret = "", new(option.ReadSecret(r.Cursor))
	case next.Kind == sqltoken.String:
		for given.Value = r.Text("a value"); r.Accept("||"); {
			given.Value += r.Text("more text")
		}
	case next.Kind == sqltoken.Number, r.At("-") && r.ahead(1).Kind == sqltoken.Number:
		given.Value = r.signed()
	case r.At("TRUE", "FALSE"):
		given.Value = strings.ToLower(r.Next().Text)
	default:
		r.Unexpected("a literal or secret('scope', 'key')")
	}
	return given
}

func (r *respeller) watermark(source *Source) {
	at := r.Peek().Position
	if !r.Accept("WATERMARK") {
		return
	}
	n := 0
	for n < len(r.Rest()) && !r.after(n).StartWith("DELAY OF") {
		n++
	}
	written := r.Take(n)
	switch {
	case n == 1 && isName(written[0]):
	case n > 2 && written[n-2].Is("AS") && isName(written[n-1]):
		source.EventTime = written[:n-2]
	default:
		r.Failf(at, "write WATERMARK column DELAY OF INTERVAL 5 MINUTES, or WATERMARK expression AS name DELAY OF ...")
		return
	}
	r.Expect("DELAY OF")
	at = r.Peek().Position
	delay, err := r.interval()
	if micros, ok := delay.Micros(); err != nil || !ok || micros < 0 || micros > maxDelay.Microseconds() {
		r.Failf(at, "a watermark's delay is an interval of weeks or less, not negative, such as INTERVAL 5 MINUTES")
	}
	source.Watermark = &Watermark{Column: written[n-1].Text, Delay: delay.Duration(), Position: written[0].Position}
}

const maxDelay = 100 * 365 * 24 * time.Hour

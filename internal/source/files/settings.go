package files

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/schema"
	"sluice/internal/source/files/typing"
	"sluice/internal/sparksql/builtin"
)

// settings are the options, with those that need it parsed.
type settings struct {
	option.Values
	declared  schema.Columns // nil without the option schema
	hints     hints
	evolution string
	rescued   string // the column's name, or "" for none
	maxBytes  int64
	skipRows  int64
	separator string
	encoding  encoding.Encoding
	parser    typing.Parser
}

// parseSettings takes the zone of timestamps written without one.
func parseSettings(values option.Values, zone string) (settings, error) {
	s := settings{Values: values, separator: strings.ReplaceAll(values["sep"], `\t`, "\t")}
	var findings []error
	for name, parse := range map[string]func(string) error{
		"schema":             s.parseSchema,
		"schemaHints":        func(text string) (err error) { s.hints, err = parseHints(text); return err },
		"maxBytesPerTrigger": s.parseMaxBytes,
		"skipRows":           s.parseSkipRows,
		"encoding":           s.parseEncoding,
		"dateFormat": func(text string) (err error) {
			s.parser.DateFormat, err = javaFormat("try_to_date", text, zone)
			return err
		},
		"timestampFormat": func(text string) (err error) {
			s.parser.TimestampFormat, err = javaFormat("try_to_timestamp", text, zone)
			return err
		},
		"pathGlobFilter": checkGlob,
		"sep":            checkSeparator,
		"quote":          checkCharacter,
		"escape":         checkCharacter,
	} {
		if text := values[name]; text != "" {
			if err := parse(text); err != nil {
				findings = append(findings, fmt.Errorf("option %s: %w", name, err))
			}
		}
	}
	slices.SortFunc(findings, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })

	s.evolution = cmp.Or(values["schemaEvolutionMode"], evolveAdd)
	if s.declared != nil {
		s.evolution, s.hints = cmp.Or(values["schemaEvolutionMode"], evolveNone), nil
	}
	if s.rescued = values["rescuedDataColumn"]; s.rescued == "" && s.evolution != evolveNone {
		s.rescued = "_rescued_data"
	}
	if i := s.declared.Index(cmp.Or(s.rescued, "_rescued_data")); i >= 0 {
		s.rescued = s.declared[i].Name
		s.declared = slices.Delete(s.declared, i, i+1)
	}
	s.parser.IgnoreExtraFields = s.rescued == ""
	s.parser.Numbers = map[string]typing.Spelling{".": typing.DecimalPoint, ",": typing.DecimalComma}[values["decimalSeparator"]]
	return s, fault.As(fault.User, errors.Join(findings...))
}

func (s *settings) parseSchema(ddl string) (err error) {
	s.declared, err = schema.ParseColumns(ddl)
	for i, column := range s.declared {
		s.declared[i].NotNull = false // any file may lack a column
		err = cmp.Or(err, checkReadable(column.Type))
	}
	return err
}

func checkReadable(t schema.Type) error {
	if !typing.Finish(t).Equal(t) {
		return fmt.Errorf("files cannot be read as %s; write %s", t, typing.Finish(t))
	}
	return nil
}

var byteSize = regexp.MustCompile(`^([1-9]\d{0,17}) ?([kmgt]?)b?$`)

func (s *settings) parseMaxBytes(text string) error {
	parts := byteSize.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return fmt.Errorf("%q is not a size such as 500k or 10m", text)
	}
	number, err := strconv.ParseInt(parts[1], 10, 64)
	shift := map[string]int{"k": 10, "m": 20, "g": 30, "t": 30}[parts[2]]
	s.maxBytes = min(number, loadBytes) << shift
	return err
}

func (s *settings) parseSkipRows(text string) (err error) {
	if s.skipRows, err = strconv.ParseInt(text, 10, 32); err != nil || s.skipRows < 0 {
		return fmt.Errorf("%q is not a number of lines", text)
	}
	return nil
}

func (s *settings) parseEncoding(name string) (err error) {
	if s.encoding, err = htmlindex.Get(strings.Replace(name, "latin-1", "latin1", 1)); err != nil {
		return fmt.Errorf("%q is not an encoding such as UTF-8, UTF-16LE or windows-1252", name)
	}
	if s.encoding == unicode.UTF8 {
		s.encoding = encoding.Nop // the decoder would replace bad bytes without a trace
	}
	return nil
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob", pattern)
	}
	return nil
}

func checkSeparator(text string) error {
	if len(text) > 4 || strings.ContainsAny(text, "\"\r\n\x00") {
		return fmt.Errorf("%q must be at most 4 bytes, with no quote or line break", text)
	}
	return nil
}

func checkCharacter(text string) error {
	if len(text) != 1 || strings.ContainsAny(text, "\r\n") {
		return fmt.Errorf("%q must be one ASCII character", text)
	}
	return nil
}

// javaFormat reads text by a Java pattern, as one of Spark's functions does.
func javaFormat(function, pattern, zone string) (typing.Format, error) {
	env, err := builtin.NewEnv(zone, "")
	if err != nil {
		return nil, err
	}
	const placeholder = "\x00text"
	text := builtin.Value{SQL: placeholder, Type: schema.Of(schema.String), Atom: true}
	value, err := env.Call(function, []builtin.Value{text, builtin.Text(pattern)}, builtin.Modifiers{})
	return func(text string) string { return strings.ReplaceAll(value.SQL, placeholder, text) }, err
}

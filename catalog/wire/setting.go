package wire

import (
	"context"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	psqlwire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"sluice/catalog/query"
	"sluice/internal/fault"
)

const (
	timeZone          = "TimeZone"
	searchPath        = "search_path"
	statementTimeout  = "statement_timeout"
	readOnly          = "default_transaction_read_only"
	readOnlyNow       = "transaction_read_only"
	defaultSearchPath = `"$user", public`
)

// setting is one of PostgreSQL's.
type setting struct {
	initial string
	// same matches the other spellings of the only value that it can have. It is
	// nil for a setting that can be changed.
	same *regexp.Regexp
}

func fixed(value string, spellings ...string) setting {
	return setting{value, regexp.MustCompile(`(?i)^(` + strings.Join(append(spellings, regexp.QuoteMeta(value)), "|") + `)$`)}
}

// known has every setting. One that would change how values are sent is fixed,
// so that a client is refused rather than misled.
var known = map[string]setting{
	timeZone: {initial: "UTC"}, searchPath: {initial: defaultSearchPath}, statementTimeout: {initial: "0"},
	readOnly: {initial: "off"}, readOnlyNow: {initial: "off"},

	// These change nothing here.
	"application_name": {}, "client_min_messages": {initial: "notice"},
	"extra_float_digits": {initial: "1"}, "idle_in_transaction_session_timeout": {initial: "0"}, "idle_session_timeout": {initial: "0"},
	"jit": {initial: "off"}, "lock_timeout": {initial: "0"}, "ssl_renegotiation_limit": {initial: "0"},
	"synchronous_commit": {initial: "on"}, "work_mem": {initial: "4MB"},

	"bytea_output": fixed("hex"), "client_encoding": fixed("UTF8", `'?utf-?8'?`, "unicode", "sql_ascii"), "DateStyle": fixed("ISO, MDY", "iso.*"),
	"default_transaction_isolation": fixed("read committed"), "integer_datetimes": fixed("on"), "IntervalStyle": fixed("postgres"),
	"is_superuser": fixed("off"), "lc_collate": fixed("C"), "lc_ctype": fixed("C"), "max_identifier_length": fixed("255"),
	"max_index_keys": fixed("32"), "role": fixed("none"), "server_encoding": fixed("UTF8"), "server_version": fixed("15.0"),
	"server_version_num": fixed("150000"), "standard_conforming_strings": fixed("on", "true"), "transaction_isolation": fixed("read committed"),
}

// reported are the settings whose every change a client is told.
var reported = []string{
	"application_name", "DateStyle", "integer_datetimes", "IntervalStyle", "server_version", "session_authorization",
	"standard_conforming_strings", timeZone,
}

func canonical(name string) string {
	for spelled := range known {
		if strings.EqualFold(spelled, name) {
			return spelled
		}
	}
	return strings.ToLower(name)
}

func unknownSetting(name string) error {
	return failf(codes.UndefinedObject, "unrecognized configuration parameter %q", name)
}

// settings are a session's values, by name.
type settings struct{ initial, current, told map[string]string }

func newSettings(user, processID string) settings {
	initial := map[string]string{"session_authorization": user, "sluice.process_id": processID}
	for name, setting := range known {
		initial[name] = setting.initial
	}
	return settings{initial: initial, current: maps.Clone(initial), told: map[string]string{}}
}

func (s *settings) reset() { s.current = maps.Clone(s.initial) }

func (s *settings) report(client io.Writer) error {
	for _, name := range reported {
		if told, ever := s.told[name]; !ever || told != s.current[name] {
			s.told[name] = s.current[name]
			if err := send(client, &pgproto3.ParameterStatus{Name: name, Value: s.current[name]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *settings) searchPath() (schemas []string) {
	for item := range strings.SplitSeq(strings.ToLower(s.current[searchPath]), ",") {
		if item = strings.Trim(item, `" `); item != "$user" && item != "" && item != "pg_catalog" {
			schemas = append(schemas, item)
		}
	}
	return schemas
}

func (s *settings) timeout() time.Duration {
	limit, _ := parseTimeout(s.current[statementTimeout]) // checked when it was set
	return limit
}

func (s *settings) readOnly() bool {
	return s.current[readOnly] == "on" || s.current[readOnlyNow] == "on"
}

var switchValues = map[string]string{"on": "on", "true": "on", "yes": "on", "1": "on", "off": "off", "false": "off", "no": "off", "0": "off"}

func parseTimeout(value string) (time.Duration, error) {
	if _, err := strconv.Atoi(value); err == nil {
		value += "ms"
	}
	return time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(value))
}

var commandLineSetting = regexp.MustCompile(`(?:-c\s*|--)([\w.]+)=((?:\\.|\S)*)`)

// startupSettings returns those that a client gave on connecting, also as options.
func startupSettings(parameters psqlwire.Parameters) map[string]string {
	given := map[string]string{}
	for _, match := range commandLineSetting.FindAllStringSubmatch(parameters["options"], -1) {
		given[canonical(match[1])] = strings.ReplaceAll(match[2], `\ `, " ")
	}
	for name, value := range parameters {
		if name != "options" && name != psqlwire.ParamUsername && name != psqlwire.ParamDatabase {
			given[canonical(string(name))] = value
		}
	}
	return given
}

// checkSetting returns the value to keep.
func (s *session) checkSetting(ctx context.Context, name, value string) (string, error) {
	setting, ok := known[name]
	switch {
	case name == "session_authorization" || name == "role" && !setting.same.MatchString(value):
		return "", failf(codes.InsufficientPrivilege, "a connection is its token's user: connect with another token to be another")
	case !ok:
		return "", unknownSetting(name)
	case setting.same != nil && !setting.same.MatchString(value):
		return "", failf(codes.InvalidParameterValue, "%s cannot be %q here, only %s", name, value, setting.initial)
	case setting.same != nil:
		return setting.initial, nil
	case name == timeZone && value != setting.initial:
		return value, s.checkZone(ctx, value)
	case name == readOnly || name == readOnlyNow:
		if position, ok := switchValues[strings.ToLower(value)]; ok {
			return position, nil
		}
		return "", failf(codes.InvalidParameterValue, "%s cannot be %q: give on or off", name, value)
	case name == statementTimeout:
		if _, err := parseTimeout(value); err != nil {
			return "", failf(codes.InvalidParameterValue, "%s cannot be %q: give milliseconds, or a time such as '30s'", name, value)
		}
	}
	return value, nil
}

// zoneName leaves out offsets such as GMT+5, whose sign PostgreSQL and DuckDB read differently.
var zoneName = regexp.MustCompile(`^([A-Za-z]+|[A-Za-z]+/[\w/+-]+)$`)

func (s *session) checkZone(ctx context.Context, zone string) error {
	invalid := failf(codes.InvalidParameterValue, "time zone %q is not known: give a name such as UTC or Asia/Kolkata", zone)
	if !zoneName.MatchString(zone) {
		return invalid
	}
	principal, err := s.signIn(ctx)
	if err != nil {
		return err
	}
	if _, err = s.server.Queries.Describe(ctx, query.Session{Principal: principal, TimeZone: zone}, "SELECT 1"); err != nil &&
		fault.ClassOf(err) == fault.User && ctx.Err() == nil {
		return invalid
	}
	return err
}

// change sets a setting or, with no items, resets it.
func (s *session) change(ctx context.Context, name string, items []string, local bool) (err error) {
	value, exists := s.settings.initial[name]
	if len(items) > 0 {
		value, err = s.checkSetting(ctx, name, strings.Join(items, ", "))
	} else if !exists {
		err = unknownSetting(name)
	}
	inBlock := s.transaction.status != types.ServerIdle
	if err != nil || local && !inBlock {
		return err
	}
	if s.settings.current[name] = value; inBlock && !local {
		s.transaction.kept[name] = value
	}
	return nil
}

func (s *session) resetSettings() {
	s.settings.reset()
	s.transaction.kept = maps.Clone(s.settings.current)
}

package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"sluice/internal/fault"
	"sluice/internal/netaddr"
	"sluice/internal/option"
)

const (
	oldestVersion = 14
	closeTimeout  = 2 * time.Second

	// sessionSettings fix how values are printed, whatever the server's defaults.
	sessionSettings = `SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET DateStyle = ISO;
		SET TimeZone = 'UTC'; SET IntervalStyle = iso_8601; SET extra_float_digits = 1; SET bytea_output = hex;
		SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET idle_session_timeout = 0; SET jit = off`
)

var urlParameters = []string{"sslmode", "sslnegotiation", "channel_binding", "connect_timeout", "application_name", "target_session_attrs"}

// parseURL returns libpq's settings for a URL. It sets every one that could
// otherwise come from the worker's environment or files. Its errors repeat no part
// of the URL, since a password with a stray / or ? can land in any.
func parseURL(text string) (map[string]string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Hostname() == "" || u.User.Username() == "" ||
		strings.ContainsAny(u.Hostname(), `/\,`) || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || u.Fragment != "" {
		return nil, fault.Userf("the connection of read_postgres must be a URL, postgres://user:password@host:5432/database, " +
			"in which any @ / ? # or %% of the password is percent-encoded")
	}
	password, _ := u.User.Password()
	settings := map[string]string{
		"host": u.Hostname(), "port": cmp.Or(u.Port(), "5432"), "dbname": strings.TrimPrefix(u.Path, "/"),
		"user": u.User.Username(), "password": password, "passfile": "", "require_auth": "",
		"sslmode": "verify-full", "sslnegotiation": "postgres", "sslsni": "1", "channel_binding": "prefer",
		"sslrootcert": "", "sslcert": "", "sslkey": "", "sslpassword": "", "sslcertmode": "disable",
		"connect_timeout": "10", "application_name": "sluice", "target_session_attrs": "any",
		"min_protocol_version": "3.0", "max_protocol_version": "3.0",
	}
	if netaddr.IsLoopback(u.Hostname()) {
		settings["sslmode"] = "prefer"
	}
	for name := range u.Query() {
		if !slices.Contains(urlParameters, name) {
			return nil, fault.Userf("the connection of read_postgres takes only these parameters: %s", strings.Join(urlParameters, ", "))
		}
		settings[name] = u.Query().Get(name)
	}
	return settings, nil
}

// addresses gives none for a connection in a secret, or one that check refuses.
func addresses(options option.Checked) []string {
	settings, err := parseURL(options.Values[optionConnection])
	if err != nil {
		return nil
	}
	return []string{netaddr.Join(settings["host"], settings["port"])}
}

func configure(options option.Values) (*pgx.ConnConfig, error) {
	settings, err := parseURL(options[optionConnection])
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s='%s' ", name, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(settings[name]))
	}
	config, err := pgx.ParseConfig(text.String())
	if err != nil {
		return nil, fault.Userf("the connection of read_postgres has a wrong port or a wrong value for a parameter")
	}
	config.RuntimeParams = map[string]string{"application_name": settings["application_name"]}
	config.AfterConnect = prepareSession
	if pem := options[optionRootCert]; pem != "" {
		if !strings.HasPrefix(settings["sslmode"], "verify-") {
			return nil, fault.Userf("option %s needs sslmode=verify-full or sslmode=verify-ca in the connection", optionRootCert)
		}
		config.TLSConfig.RootCAs = x509.NewCertPool()
		if !config.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fault.Userf("option %s must hold certificates in PEM form, not a file's name", optionRootCert)
		}
	}
	return config, nil
}

func prepareSession(ctx context.Context, conn *pgconn.PgConn) error {
	version := conn.ParameterStatus("server_version")
	major, _ := strconv.Atoi(version[:len(version)-len(strings.TrimLeft(version, "0123456789"))]) // 0 is refused
	if major < oldestVersion {
		return fault.Userf("the server is PostgreSQL %s, but read_postgres needs %d or later", version, oldestVersion)
	}
	return conn.Exec(ctx, sessionSettings).Close()
}

func connect(ctx context.Context, options option.Values) (*pgx.Conn, error) {
	config, err := configure(options)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fault.Userf("%w; give the server's certificate authority as %s", err, optionRootCert)
	}
	if err != nil && len(config.Fallbacks) == 0 && strings.Contains(err.Error(), "server refused TLS") {
		return nil, fault.Userf("%w; on a network that you trust, add ?sslmode=disable to the connection", err)
	}
	return conn, classify(err)
}

func disconnect(conn *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return conn.Close(ctx)
}

// classify marks as the user's the server's errors about sign-in, names, rights,
// data and its own settings.
func classify(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.ClassOf(err) != fault.Passing {
		return err
	}
	for _, prefix := range []string{"0A", "22", "25006", "28", "3D", "3F", "42", "53400", "55000"} {
		if strings.HasPrefix(failure.Code, prefix) {
			return fault.As(fault.User, err)
		}
	}
	return err
}

package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"sluice/catalog"
	"sluice/catalog/query"
	"sluice/catalog/wire"
	"sluice/internal/engine"
	"sluice/internal/fault"
	"sluice/workflows/dispatch"
)

// serving holds the settings of `serve`.
type serving struct {
	production
	model                    *modelSettings
	config                   catalog.Config
	address, postgresAddress string
	certFile, tlsKeyFile     string
	queryMiB                 int64
}

// ServeCommand runs the catalog service.
func ServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the catalog service",
		Long:  "Serve sign-in, grants, queries, the HTTP API and the PostgreSQL protocol. SLUICE_ADMIN_TOKEN sets the administrator's token.\n\n" + environmentHelp,
		Example: `  sluice serve --listen :8484 --listen-postgres :5433 --tls-cert cert.pem --tls-key key.pem \
    --database-url postgres://sluice@db/sluice --warehouse s3://lake/sluice --temporal-address temporal:7233`,
		Args: cobra.NoArgs,
	}
	s := serving{model: newModelSettings()}
	s.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&s.address, "listen", fmt.Sprintf("127.0.0.1:%d", usualServicePort), "the host:port of the HTTP API")
	flags.StringVar(&s.postgresAddress, "listen-postgres", fmt.Sprintf("127.0.0.1:%d", usualQueryPort), "the host:port for BI tools and other clients of PostgreSQL")
	flags.StringVar(&s.certFile, "tls-cert", "", "a PEM `file` of the certificate, which is needed off loopback")
	flags.StringVar(&s.tlsKeyFile, "tls-key", "", "a PEM `file` of its key")
	flags.BoolVar(&s.config.BehindProxy, "behind-proxy", false, "a proxy ends TLS, so none is needed here")
	flags.StringVar(&s.config.TemporalUI, "temporal-ui", "", "the `URL` of the namespace in Temporal's UI, for the console's links")
	flags.StringVar(&s.config.OIDC.Issuer, "oidc-issuer", "", "the URL of an OpenID Connect issuer whose tokens sign users in")
	flags.StringVar(&s.config.OIDC.Audience, "oidc-audience", "", "the audience that those tokens must name")
	flags.StringVar(&s.config.OIDC.UserClaim, "oidc-user-claim", "", "the claim that names the user")
	flags.StringVar(&s.config.OIDC.GroupsClaim, "oidc-groups-claim", "", "the claim that lists the user's groups")
	flags.DurationVar(&s.config.Limits.Timeout, "query-timeout", query.DefaultTimeout, "how long one query may take")
	flags.Int64Var(&s.queryMiB, "query-memory", query.DefaultMemoryBytes>>20, "the memory for one query, in `MiB`")
	flags.IntVar(&s.config.Limits.Processes, "query-processes", 0, "how many queries run at once (default one for each core, and at least 8)")
	flags.IntVar(&s.config.PostgresConnections, "postgres-connections", wire.DefaultMaxConnections, "how many clients of PostgreSQL may be connected; one user gets half")
	flags.AddFlagSet(s.model.flags)
	command.RunE = func(cmd *cobra.Command, _ []string) error { return s.serve(cmd.Context()) }
	return command
}

func (s *serving) serve(ctx context.Context) (err error) {
	if s.config.Ask, err = s.model.config(); err != nil {
		return err
	}
	s.config.Limits.MemoryBytes = s.queryMiB << 20
	if s.certFile != "" || s.tlsKeyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.certFile, s.tlsKeyFile)
		if err != nil {
			return fault.Userf("read --tls-cert and --tls-key, both of which are needed: %w", err)
		}
		s.config.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		s.keepPrivate(s.tlsKeyFile)
	}
	var listeners []net.Listener
	for _, door := range []struct{ flag, address string }{{"listen", s.address}, {"listen-postgres", s.postgresAddress}} {
		listener, err := net.Listen("tcp", door.address)
		if err != nil {
			return fault.Userf("%w: give --%s another host:port", err, door.flag)
		}
		defer listener.Close()
		if err := s.config.CheckListener(listener); err != nil {
			return err
		}
		listeners = append(listeners, listener)
	}
	return s.run(ctx, func(e *engine.Engine, temporal client.Client) error {
		s.config.AdminToken, s.config.Dispatcher = os.Getenv("SLUICE_ADMIN_TOKEN"), dispatch.New(e.Store, temporal)
		s.config.Checks = s.checks
		service, err := s.service(ctx, e, s.config)
		if err != nil {
			return err
		}
		defer service.Close()
		stopRestoring, err := s.config.Dispatcher.KeepRestored(ctx, s.temporal.Namespace)
		if err != nil {
			return err
		}
		defer stopRestoring()
		slog.Info("catalog service ready", "address", listeners[0].Addr(), "postgres", listeners[1].Addr())
		return serveBoth(ctx, service, listeners[0], listeners[1])
	})
}

// serveBoth answers at both doors until ctx ends or one of them fails.
func serveBoth(ctx context.Context, service *catalog.Service, http, postgres net.Listener) error {
	doors, ctx := errgroup.WithContext(ctx)
	doors.Go(func() error { return service.Serve(ctx, http) })
	doors.Go(func() error { return service.ServePostgres(ctx, postgres) })
	return doors.Wait()
}

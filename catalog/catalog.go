// Package catalog assembles the catalog service: sign-in, grants, queries, the
// HTTP API and the PostgreSQL protocol. It keeps no state of its own, so any
// number can run at once.
package catalog

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"sluice/catalog/api"
	"sluice/catalog/ask"
	"sluice/catalog/console"
	"sluice/catalog/query"
	"sluice/catalog/wire"
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/health"
	"sluice/internal/lake"
	"sluice/internal/store"
	"sluice/workflows/dispatch"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	stopTimeout   = 3 * time.Second
)

// Config is what a service is made from.
type Config struct {
	Store  *store.Store
	Access *access.Authorizer
	Lake   *lake.Lake
	// CacheDir is the lake's.
	CacheDir string
	Limits   query.Limits
	Ask      ask.Config
	// PostgresConnections bounds the sessions of BI tools; 0 means wire.DefaultMaxConnections.
	PostgresConnections int
	// Checks decide /readyz.
	Checks []health.Check
	// AdminToken, if set, becomes the administrator's in place of the last one given.
	AdminToken string
	OIDC       access.OIDC
	// TLS is needed off loopback, unless BehindProxy says that a proxy ends it.
	TLS         *tls.Config
	BehindProxy bool
	// Deploy, Plan and Dispatcher serve the routes for pipelines, runs and schedules.
	Deploy     api.Deployer
	Plan       api.Planner
	Dispatcher *dispatch.Dispatcher
	// SecretKeyFile holds the key of the secrets, unless SLUICE_SECRET_KEY does.
	SecretKeyFile string
	// TemporalUI and MailDir, if set, are shown in the console. See api.Console.
	TemporalUI, MailDir string
}

// Service is one catalog service.
type Service struct {
	config Config
	api    *api.Server
}

// New assembles a service. Close it when it no longer serves.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.AdminToken != "" {
		if err := config.Access.Bootstrap(ctx, config.AdminToken); err != nil {
			return nil, err
		}
	}
	gate, err := access.NewGate(config.Store, config.OIDC)
	if err != nil {
		return nil, err
	}
	queries, err := query.New(query.Config{
		Access: config.Access, Lake: config.Lake, CacheDir: config.CacheDir, Limits: config.Limits,
		PipelineDropped: config.Dispatcher.DeleteSchedule,
	})
	if err != nil {
		return nil, err
	}
	asker, err := ask.New(config.Ask, config.Access, queries)
	if err != nil {
		queries.Close()
		return nil, err
	}
	return &Service{config, &api.Server{
		Store: config.Store, Access: config.Access, Gate: gate, Queries: queries, Ask: asker,
		Deploy: config.Deploy, Plan: config.Plan, Dispatcher: config.Dispatcher, SecretKeyFile: config.SecretKeyFile,
		Console: api.Console{HTTPS: config.TLS != nil || config.BehindProxy, TemporalUI: config.TemporalUI, MailDir: config.MailDir},
	}}, nil
}

// Close ends the service's query processes.
func (s *Service) Close() { s.api.Queries.Close() }

// Queries runs statements, without going through a door.
func (s *Service) Queries() *query.Service { return s.api.Queries }

// Handler serves the API and /metrics, and the console's pages, /healthz and /readyz without a token.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(api.Prefix+"/", s.api.Handler())
	mux.HandleFunc("/", console.Serve)
	mux.Handle("GET /metrics", s.api.Metrics())
	health.Register(mux, s.config.Checks)
	return mux
}

// CheckListener refuses an address at which tokens would cross a network in the clear.
func (c Config) CheckListener(listener net.Listener) error {
	address, ok := listener.Addr().(*net.TCPAddr)
	if !ok || address.IP.IsLoopback() || c.TLS != nil || c.BehindProxy {
		return nil
	}
	return fault.Userf("listen on %s: tokens would cross the network in the clear: "+
		"give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", address)
}

// ServePostgres answers clients of PostgreSQL until ctx ends. It closes the listener.
func (s *Service) ServePostgres(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.config.CheckListener(listener); err != nil {
		return err
	}
	server := wire.Server{Access: s.config.Access, Gate: s.api.Gate, Queries: s.api.Queries, TLS: s.config.TLS, MaxConnections: s.config.PostgresConnections}
	return server.Serve(ctx, listener)
}

// Serve answers HTTP until ctx ends. It closes the listener.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.config.CheckListener(listener); err != nil {
		return err
	}
	if s.config.TLS != nil {
		listener = tls.NewListener(listener, s.config.TLS)
	}
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve HTTP: %w", err)
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

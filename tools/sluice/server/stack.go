package server

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"go.temporal.io/sdk/client"

	"sluice/catalog"
	"sluice/internal/access"
	"sluice/internal/engine"
	"sluice/internal/localstack"
	"sluice/internal/localstack/broker"
	"sluice/internal/localstack/mailcatcher"
	"sluice/internal/store"
	"sluice/worker"
	"sluice/workflows/dispatch"
)

const (
	usualServicePort = 8484
	usualQueryPort   = 5433
	// MailFolder is where, in the home, the local stack keeps the mail that it catches.
	MailFolder = "mail"
)

// A false match in a pipeline's text only starts a service that stays idle.
var (
	mentionsKafka = regexp.MustCompile(`(?i)kafka|eventhubs`)
	mentionsMail  = regexp.MustCompile(`(?i)email`)
)

// stack is the local stack, as the process that hosts it sees it.
type stack struct {
	home  string
	mode  localstack.Mode
	model *modelSettings
	// running ends when the stack should stop, with a service's failure if that is why.
	running context.Context
	fail    context.CancelCauseFunc
	engine  *engine.Engine

	mu       sync.Mutex // guards what requests can start
	state    localstack.State
	temporal client.Client
	stops    []func()
}

func (s *stack) path(name string) string { return filepath.Join(s.home, name) }

func (s *stack) stop() {
	s.fail(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// start returns a function that ends the serving of requests.
func (s *stack) start(eager bool) (stopServing func(), err error) {
	data, err := s.openData()
	if err != nil {
		return nil, err
	}
	dispatcher := &dispatch.Dispatcher{Store: s.engine.Store, Temporal: s.prepareFor, Transient: s.mode == localstack.OnDemand}
	adoptRuns := s.engine.Store.ReleaseStreams
	if dispatcher.Transient {
		adoptRuns = s.engine.Store.SuspendStreams
	}
	if err := adoptRuns(s.running); err != nil {
		return nil, err
	}
	if eager {
		if _, err := s.ensure(true, true); err != nil {
			return nil, err
		}
	}
	stopRestoring, err := dispatcher.KeepRestored(s.running, client.DefaultNamespace)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, stopRestoring)
	return s.serve(data, dispatcher)
}

func (s *stack) openData() (installation, error) {
	postgres, err := localstack.StartPostgres(s.running, localstack.PostgresConfig{Dir: s.path("postgres")})
	if err != nil {
		return installation{}, err
	}
	s.adopt(postgres)
	s.state.PostgresURL = postgres.URL("postgres")
	data := installation{databaseURL: s.state.PostgresURL, warehouse: s.path("warehouse"), scratchDir: s.path("scratch"), keyFile: s.path("secret.key")}
	// Not the whole home: the demo keeps its files there, and users may too.
	for _, name := range []string{"postgres", "temporal", "kafka", MailFolder, "secret.key", "admin.token", "state.json", "host.log", "host.log.previous"} {
		data.private = append(data.private, s.path(name))
	}
	if err := os.RemoveAll(data.scratchDir); err != nil { // what a killed host left
		return data, err
	}
	e, closeEngine, err := data.open(s.running)
	if err == nil {
		s.engine, s.stops = e, append(s.stops, closeEngine)
	}
	return data, err
}

func (s *stack) serve(data installation, dispatcher *dispatch.Dispatcher) (stop func(), err error) {
	if s.state.AdminToken, err = adminToken(s.path("admin.token")); err != nil {
		return nil, err
	}
	config := catalog.Config{AdminToken: s.state.AdminToken, Dispatcher: dispatcher, MailDir: s.path(MailFolder)}
	if s.state.TemporalUI != "" {
		config.TemporalUI = s.state.TemporalUI + "/namespaces/" + client.DefaultNamespace
	}
	if s.mode == localstack.Dev {
		if config.Checks, err = data.dataChecks(s.running, s.engine); err != nil {
			return nil, err
		}
		config.Checks, s.stops = append(config.Checks, temporalCheck(s.temporal)), append(s.stops, watchIncidents(s.engine))
	}
	if config.Ask, err = s.model.config(); err != nil {
		return nil, err
	}
	service, err := data.service(s.running, s.engine, config)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, service.Close)
	listener, err := localstack.Listen(usualServicePort)
	if err != nil {
		return nil, err
	}
	s.state.URL = "http://" + listener.Addr().String()
	queries, err := localstack.Listen(usualQueryPort)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	address := queries.Addr().(*net.TCPAddr)
	s.state.QueryHost, s.state.QueryPort = address.IP.String(), address.Port
	return s.background(func(ctx context.Context) error { return serveBoth(ctx, service, listener, queries) }), nil
}

func adminToken(path string) (string, error) {
	kept, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		kept = []byte(access.NewToken())
		err = localstack.WritePrivate(path, kept)
	}
	return string(kept), err
}

// prepareFor starts what a run of the pipeline needs. A job may need anything.
func (s *stack) prepareFor(_ context.Context, pipeline store.Pipeline) (client.Client, error) {
	return s.ensure(pipeline.IsJob || mentionsKafka.Match(pipeline.Bundle), pipeline.IsJob || mentionsMail.Match(pipeline.Bundle))
}

func (s *stack) ensure(kafka, mail bool) (client.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// They stop after the worker, whichever started first.
	if kafka && s.state.KafkaBrokers == "" {
		started, err := broker.Start(s.path("kafka"))
		if err != nil {
			return nil, err
		}
		s.state.KafkaBrokers, s.stops = started.Address, slices.Insert(s.stops, 0, started.Stop)
	}
	if mail && s.state.SMTPAddress == "" {
		started, err := mailcatcher.Start(s.path(MailFolder))
		if err != nil {
			return nil, err
		}
		s.state.SMTPAddress, s.stops = started.Address, slices.Insert(s.stops, 0, started.Stop)
	}
	if s.temporal != nil {
		return s.temporal, nil
	}
	return s.startWorker()
}

func (s *stack) startWorker() (client.Client, error) {
	server, err := localstack.StartTemporal(s.running, localstack.TemporalConfig{Dir: s.path("temporal"), InMemory: s.mode == localstack.OnDemand})
	if err != nil {
		return nil, err
	}
	s.adopt(server)
	temporal, err := dispatch.Server{Address: server.Address}.Dial(s.running)
	if err != nil {
		return nil, err
	}
	if s.mode == localstack.Dev {
		if err := dispatch.EndDisowned(s.running, s.engine.Store, temporal); err != nil {
			temporal.Close()
			return nil, err
		}
	}
	s.temporal, s.state.TemporalAddress, s.state.TemporalUI = temporal, server.Address, server.UI
	s.stops = append(s.stops, temporal.Close, s.background(func(ctx context.Context) error { return worker.Run(ctx, temporal, s.engine) }))
	return temporal, nil
}

type childProcess interface {
	Stop()
	Exited() <-chan struct{}
	Failure() error
}

// adopt makes a child process and the stack end together.
func (s *stack) adopt(child childProcess) {
	s.stops = append(s.stops, child.Stop)
	go func() {
		<-child.Exited()
		s.fail(child.Failure())
	}()
}

// background runs a part of the stack until stop is called, which waits for it.
func (s *stack) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var part sync.WaitGroup
	part.Go(func() {
		if err := run(ctx); err != nil {
			s.fail(err)
		}
	})
	return func() {
		cancel()
		part.Wait()
	}
}

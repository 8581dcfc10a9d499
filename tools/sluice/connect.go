package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"sluice/catalog/client"
	"sluice/internal/fault"
	"sluice/internal/localstack"
	"sluice/workflows/dispatch"
)

// connection is a client of the service that the environment chooses.
type connection struct {
	*client.Client
	// local is the stack on this machine, or nil for a remote service.
	local *localstack.State
	close func()
}

// withClient makes a command's RunE. It keeps the local stack up meanwhile.
func withClient(run func(ctx context.Context, c connection, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd.Context())
		if err != nil {
			return err
		}
		defer c.close()
		err = run(cmd.Context(), c, args)
		if _, unreachable := errors.AsType[*url.Error](err); unreachable && c.local == nil {
			return fmt.Errorf("%w\ncheck that `sluice serve` runs at SLUICE_URL, or unset it to use the local stack", err)
		}
		return err
	}
}

// withLastingClient is withClient for a command whose effect outlasts it.
func withLastingClient(run func(ctx context.Context, c connection, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if !serviceLasts() {
			return dispatch.ErrNeedsDev
		}
		return withClient(run)(cmd, args)
	}
}

// serviceLasts reports whether there is a service that no command has to start.
func serviceLasts() bool {
	_, running := runningDev()
	return running || os.Getenv("SLUICE_URL") != ""
}

func runningDev() (localstack.State, bool) {
	home, err := localstack.Home()
	if err != nil {
		return localstack.State{}, false
	}
	state, running := localstack.Running(home)
	return state, running && state.Dev
}

// connect passes hostFlags to the local stack, if it has to start one.
func connect(ctx context.Context, hostFlags ...string) (connection, error) {
	address := strings.TrimRight(os.Getenv("SLUICE_URL"), "/")
	token, tokenSet := os.LookupEnv("SLUICE_TOKEN")
	if tokenSet && strings.TrimSpace(token) == "" {
		// A script that failed to get its token must not go on as the administrator.
		return connection{}, fault.Userf("SLUICE_TOKEN is set but empty: give it a token, or unset it")
	}
	// `sluice env` sets SLUICE_URL to the local stack.
	if dev, running := runningDev(); address != "" && (!running || address != dev.URL) {
		if !tokenSet {
			return connection{}, fault.Userf("SLUICE_URL is %s, where no local stack runs: set SLUICE_TOKEN as well, or unset SLUICE_URL", address)
		}
		return connection{Client: client.New(address, token), close: func() {}}, nil
	}
	home, err := localstack.Home()
	if err != nil {
		return connection{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return connection{}, err
	}
	state, detach, err := localstack.Attach(ctx, home, exec.Command(self, append([]string{"host"}, hostFlags...)...))
	if err != nil {
		return connection{}, err
	}
	if !tokenSet {
		token = state.AdminToken
	}
	return connection{client.New(state.URL, token), &state, detach}, nil
}

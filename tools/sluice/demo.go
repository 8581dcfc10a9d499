package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/catalog/api"
	"sluice/examples"
	"sluice/internal/fault"
	"sluice/internal/localstack"
	"sluice/internal/store"
	"sluice/tools/sluice/server"
	"sluice/tools/sluice/traffic"
)

const (
	demoSeed       = 2025
	reportInterval = 10 * time.Second
)

// example is one part of the demo. Its name is that of its folder, its pipeline
// and its secrets' scope.
type example struct {
	name, title string
	// others are the further pipelines and jobs that it deploys.
	others []string
	// load makes the first data, runs the pipelines once and prints the results.
	load func(*demo, context.Context) error
	// tick makes the data of one more second.
	tick func(*demo, context.Context, time.Time) error
	// pulse is a query for one value that shows the traffic arriving.
	pulse string
}

var demoExamples = []example{goodCabsExample, finGuardExample, weatherExample}

// demo runs examples on the local stack.
type demo struct {
	connection
	home     string
	producer traffic.Producer
}

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo [goodcabs|finguard|weather]",
		Short: "Run the example pipelines on generated data",
		Long: `Start the local stack, load one example or all three with generated data and print
their results, then keep them streaming until Ctrl-C. The tables stay for sluice sql.`,
		Example:   "  sluice demo --once\n  sluice demo finguard",
		ValidArgs: []string{"goodcabs", "finguard", "weather"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	once := command.Flags().Bool("once", false, "load, print the results and exit")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		chosen := slices.DeleteFunc(slices.Clone(demoExamples), func(e example) bool { return len(args) > 0 && e.name != args[0] })
		if _, running := runningDev(); running || *once {
			return runDemo(cmd.Context(), chosen, *once)
		}
		return withDevStack(cmd.Context(), func(ctx context.Context) error { return runDemo(ctx, chosen, false) })
	}
	return command
}

// withDevStack hosts the stack for as long as use runs, so that use can tidy up after Ctrl-C.
func withDevStack(ctx context.Context, use func(context.Context) error) error {
	hosting, stopHosting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHosting()
	using, stopUsing := context.WithCancel(ctx)
	defer stopUsing()
	ready, hosted := make(chan struct{}), make(chan error, 1)
	go func() {
		hosted <- server.NewLocal().Host(hosting, localstack.Dev, true, func(localstack.State) { close(ready) })
		stopUsing()
	}()
	var err error
	select {
	case <-ready:
		err = use(using)
	case <-using.Done():
	}
	stopHosting()
	return errors.Join(<-hosted, err)
}

func runDemo(ctx context.Context, chosen []example, once bool) error {
	if !serviceLasts() {
		// The host would install it too, but where the user cannot see why the demo waits.
		if _, err := localstack.TemporalCLI(ctx); err != nil {
			return err
		}
	}
	c, err := connect(ctx, "--eager")
	if err != nil {
		return err
	}
	defer c.close()
	if c.local == nil {
		return fault.Userf("the demo runs on the local stack only: unset SLUICE_URL")
	}
	if c.local.KafkaBrokers == "" {
		return fault.Userf("another command is using the local stack: run the demo when it has ended")
	}
	d := &demo{connection: c}
	if d.producer, err = traffic.NewProducer(c.local.KafkaBrokers); err != nil {
		return err
	}
	defer d.producer.Close()
	if err := d.unpack(); err != nil {
		return err
	}
	for _, e := range chosen {
		if err := d.claim(ctx, e); err != nil {
			return err
		}
	}
	for _, e := range chosen {
		fmt.Printf("\n=== %s ===\n\n", e.title)
		if err := d.halt(ctx, e.name); err != nil {
			return err
		}
		if err := e.load(d, ctx); err != nil {
			return err
		}
	}
	fmt.Printf("The pipelines' files are in %s. Try: sluice sql 'SHOW TABLES'\n", d.path("pipelines"))
	if once {
		return nil
	}
	return d.stream(ctx, chosen)
}

func (d *demo) path(names ...string) string {
	return filepath.Join(d.home, "demo", filepath.Join(names...))
}

func (d *demo) unpack() (err error) {
	if d.home, err = localstack.Home(); err != nil {
		return err
	}
	if err := os.RemoveAll(d.path("pipelines")); err != nil {
		return err
	}
	return os.CopyFS(d.path("pipelines"), examples.Files)
}

// claim refuses to replace the user's own pipelines or secrets, or to mix
// generated rows into their tables.
func (d *demo) claim(ctx context.Context, e example) error {
	const advice = "the demo would overwrite it: run it with another SLUICE_HOME"
	pipelines, err := d.Pipelines(ctx)
	if err != nil {
		return err
	}
	for _, p := range pipelines {
		if (p.Name == e.name || slices.Contains(e.others, p.Name)) && !strings.HasPrefix(p.Dir, d.path("pipelines")) {
			return fault.Userf("%s is deployed from a folder of yours, and %s", p.Name, advice)
		}
	}
	secrets, err := d.Secrets(ctx)
	if err != nil {
		return err
	}
	claimed := d.path("." + e.name)
	if !exists(claimed) && slices.ContainsFunc(secrets, func(s store.Secret) bool { return s.Scope == e.name }) {
		return fault.Userf("you have a secret in the scope %s, and %s", e.name, advice)
	}
	return os.WriteFile(claimed, nil, 0o600)
}

// halt stops the stream that an earlier demo may have left.
func (d *demo) halt(ctx context.Context, name string) error {
	all, err := d.Pipelines(ctx)
	for _, p := range all {
		if p.Name == name && p.Latest != nil && !p.Latest.State.Final() && !p.Latest.Suspended {
			return d.steer(ctx, name, "stop")
		}
	}
	return err
}

// deployAndRun deploys an example's folder with settings to keep, and runs it once.
func (d *demo) deployAndRun(ctx context.Context, folder string, values settings) error {
	deployed, err := d.deploy(ctx, d.path("pipelines", folder), api.Deployment{Settings: values})
	if err != nil {
		return err
	}
	defer fmt.Println()
	return d.run(ctx, deployed.Pipeline, api.NewRun{})
}

// stream feeds the examples' streams until ctx ends, and then stops them.
func (d *demo) stream(ctx context.Context, chosen []example) (err error) {
	defer func() {
		if ctx.Err() != nil {
			err = nil
		}
		for _, e := range chosen {
			err = errors.Join(err, d.halt(context.WithoutCancel(ctx), e.name))
		}
	}()
	fmt.Println()
	for _, e := range chosen {
		if err := d.start(ctx, e.name); err != nil {
			return err
		}
	}
	printAddresses(*d.local)
	fmt.Println("ready: traffic is flowing; Ctrl-C ends the demo")
	for reported := time.Now(); sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))); {
		report := time.Since(reported) > reportInterval
		for _, e := range chosen {
			if err := e.tick(d, ctx, time.Now()); err != nil {
				return err
			}
			if report {
				reported = time.Now()
				if err := d.printPulse(ctx, e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

package localstack

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"

	"sluice/internal/fault"
	"sluice/internal/localstack/usercache"
)

// program says where one outside program can come from.
type program struct {
	command      string
	elsewhere    string // glob of its places outside PATH
	condaPackage string
	download     func(ctx context.Context, dir string) error // makes dir/bin/command
	advice       string
}

var postgresProgram = program{
	command:      "postgres",
	elsewhere:    "/usr/lib/postgresql/*/bin/postgres",
	condaPackage: "postgresql",
	download:     downloadPostgres,
	advice:       "install the PostgreSQL server (apt install postgresql, or brew install postgresql) and put postgres on PATH",
}

var temporalProgram = program{
	command:      "temporal",
	condaPackage: "temporalio-cli",
	download:     downloadTemporal,
	advice:       "install Temporal's CLI (brew install temporal, or see https://docs.temporal.io/cli) and put temporal on PATH",
}

// TemporalCLI returns the path of the temporal command, installing it if needed.
func TemporalCLI(ctx context.Context) (string, error) { return temporalProgram.find(ctx) }

// find returns the program's path: on the machine, else in the user's cache.
func (p program) find(ctx context.Context) (string, error) {
	if path, err := exec.LookPath(p.command); err == nil {
		return filepath.EvalSymlinks(path) // its sibling programs lie beside the real file
	}
	if paths, _ := filepath.Glob(p.elsewhere); len(paths) > 0 {
		return slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }), nil
	}
	dir, err := usercache.Install(ctx, p.command, func(dir string) error {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return p.download(ctx, dir)
		}
		return usercache.Run(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge", p.condaPackage)
	})
	if err != nil {
		return "", fault.Userf("the local stack needs %s: %s (%w)", p.command, p.advice, err)
	}
	return filepath.Join(dir, "bin", p.command), nil
}

// downloadPostgres uses the library for its download alone. It downloads only
// as part of a start, which an impossible data folder ends right afterwards.
func downloadPostgres(_ context.Context, dir string) error {
	scratch := dir + ".download"
	defer os.RemoveAll(scratch)
	config := embeddedpostgres.DefaultConfig().Port(0).Logger(io.Discard).BinariesPath(dir).
		CachePath(scratch).RuntimePath(filepath.Join(scratch, "run")).DataPath(filepath.Join(os.DevNull, "none"))
	err := embeddedpostgres.NewDatabase(config).Start()
	if _, missing := os.Stat(filepath.Join(dir, "bin", "postgres")); missing != nil {
		return cmp.Or(err, missing)
	}
	return nil
}

// downloadTemporal starts and stops a server, as the SDK downloads no other way.
func downloadTemporal(ctx context.Context, dir string) error {
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	server, err := testsuite.StartDevServer(ctx, testsuite.DevServerOptions{
		CachedDownload: testsuite.CachedDownload{Version: "latest", DestDir: bin},
		ClientOptions:  &client.Options{Logger: slog.New(slog.DiscardHandler)},
		Stdout:         io.Discard,
		Stderr:         io.Discard,
	})
	if err != nil {
		return err
	}
	server.Client().Close()
	if err := server.Stop(); err != nil {
		return fmt.Errorf("stop the downloaded server: %w", err)
	}
	return os.Rename(filepath.Join(bin, "temporal-cli-latest"), filepath.Join(bin, "temporal"))
}

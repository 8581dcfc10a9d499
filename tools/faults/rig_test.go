//go:build conformance && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"

	"sluice/catalog/client"
	"sluice/internal/blob"
	"sluice/internal/judge"
	"sluice/internal/localstack"
)

const (
	loopback = "127.0.0.1"
	// patience only keeps a broken run from hanging.
	patience = 3 * time.Minute
	// ownDisk gives a command a small file system at $0 that no other process sees,
	// and that ends with it. In a user namespace, that takes no privilege.
	ownDisk   = `mount -t tmpfs -o size=256m tmpfs "$0" && exec "$@"`
	diskBytes = 256 << 20
)

// rig is the production shape, with the test's own ways into it.
type rig struct {
	*testing.T
	dir, binary string
	services    map[string]service
	traps       traps

	postgres                   *localstack.Postgres
	postgresAddress, s3Address string
	temporalAddress            string
	temporal, s3, serve        *process
	workers                    []*process
	kafka                      judge.KafkaBroker
	mail                       *inbox

	db       *pgxpool.Pool
	bucket   blob.Store
	api      *client.Client
	sdk      sdk.Client
	shellEnv []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// eventually repeats try until it succeeds.
func eventually(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for last := context.Canceled; ; pause(ctx, 200*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return fmt.Errorf("waited in vain until %s: %w", what, last)
		}
		last = err
	}
}

func newRig(t *testing.T) *rig {
	dir, err := os.MkdirTemp("", "sluice-faults-")
	must(t, err)
	r := &rig{T: t, dir: dir, binary: filepath.Join(dir, "sluice")}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the servers' logs and data are kept in", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	if output, err := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", ownDisk, dir, "true").CombinedOutput(); err != nil {
		t.Fatalf("the workers' disks need unshare and user namespaces: %v: %s", err, output)
	}
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", r.binary, "../sluice").CombinedOutput(); err != nil {
		t.Fatalf("build sluice: %v\n%s", err, output)
	}
	passwords := newPasswords()
	passwords["POSTGRES_PASSWORD"] = r.openPostgres()
	r.services, err = readCompose(t, passwords)
	must(t, err)
	r.startTemporal()
	r.startS3()
	r.kafka = judge.Kafka(t)
	r.mail = &inbox{address: r.newAddress(), alerts: map[string]string{}}
	must(t, r.mail.start())
	t.Cleanup(func() { r.mail.stop() })
	must(t, errors.Join(r.temporal.await(t.Context()), r.s3.await(t.Context())))
	r.startSluice()
	return r
}

func (r *rig) path(names ...string) string { return filepath.Join(r.dir, filepath.Join(names...)) }

func (r *rig) newPort() int {
	port, err := judge.SteadyPort()
	must(r.T, err)
	return port
}

func (r *rig) newAddress() string { return fmt.Sprintf("%s:%d", loopback, r.newPort()) }

// openPostgres makes the catalog's database and the customers', and returns the password.
func (r *rig) openPostgres() string {
	noted, err := localstack.ListenAgain(r.path("postgres"), r.newPort()) // the server takes the port that is noted
	must(r.T, err)
	must(r.T, errors.Join(noted.Close(), r.startPostgres()))
	r.Cleanup(func() { r.postgres.Stop() })
	conn, err := pgx.Connect(r.Context(), r.postgres.URL("postgres"))
	must(r.T, err)
	defer conn.Close(r.Context())
	for _, name := range []string{"sluice", "customers"} {
		_, err = conn.Exec(r.Context(), "CREATE DATABASE "+name)
		must(r.T, err)
	}
	r.db, err = pgxpool.New(r.Context(), r.postgres.URL("sluice"))
	must(r.T, err)
	r.Cleanup(r.db.Close)
	r.postgresAddress = noted.Addr().String()
	return conn.Config().Password
}

func (r *rig) startPostgres() error {
	server, err := localstack.StartPostgres(r.Context(), localstack.PostgresConfig{Dir: r.path("postgres"), Disposable: true})
	if err == nil {
		r.postgres = server
	}
	return err
}

func (r *rig) startTemporal() {
	program, err := localstack.TemporalCLI(r.Context())
	must(r.T, errors.Join(err, os.Mkdir(r.path("temporal"), 0o700)))
	port := strconv.Itoa(r.newPort())
	r.temporalAddress = loopback + ":" + port
	r.sdk, err = sdk.NewLazyClient(sdk.Options{HostPort: r.temporalAddress, Logger: slog.New(slog.DiscardHandler)})
	must(r.T, err)
	r.Cleanup(r.sdk.Close)
	line := []string{program, "server", "start-dev", "--headless", "--ip", loopback, "--port", port, "--log-level", "error",
		"--db-filename", r.path("temporal", "db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"}
	r.temporal = r.supervise("temporal", line, []string{"HOME=" + r.dir}, func(ctx context.Context) error {
		_, err := r.sdk.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: sdk.DefaultNamespace})
		return err
	})
}

func (r *rig) startS3() {
	weed := r.services["s3"].moved(r.T, "/data", r.path("s3"), "0.0.0.0", loopback)
	_, version, _ := strings.Cut(weed.Image, ":")
	line := append([]string{judge.Conda(r, "seaweedfs", version, "weed")}, weed.Command...)
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port, grpc := r.newPort(), r.newPort()
		line = append(line, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, grpc))
		r.s3Address = fmt.Sprintf("%s:%d", loopback, port) // the last is the one
		r.Cleanup(func() {                                 // a killed server leaves its sockets
			os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-%d.sock", part, port))
			os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, grpc))
		})
	}
	must(r.T, os.Mkdir(r.path("s3"), 0o700))

	for name, value := range map[string]string{"AWS_ENDPOINT_URL_S3": "http://" + r.s3Address, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		r.Setenv(name, value)
	}
	for name, value := range r.services["worker"].moved(r.T, "s3:8333", r.s3Address).Environment {
		if strings.HasPrefix(name, "AWS_") {
			r.Setenv(name, value)
		}
	}
	settings, err := config.LoadDefaultConfig(r.Context())
	must(r.T, err)
	r.bucket, err = blob.Open(r.Context(), "s3://sluice")
	must(r.T, err)
	buckets := s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true })
	makeBucket := sync.OnceValue(func() error {
		return eventually(r.Context(), "the bucket is made", func(ctx context.Context) error {
			_, err := buckets.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("sluice")})
			return err
		})
	})
	r.s3 = r.supervise("s3", line, append(environ(weed.Environment), "HOME="+r.dir), func(ctx context.Context) error {
		return errors.Join(makeBucket(), r.bucket.Overwrite(ctx, "ready", make([]byte, 4096)))
	})
}

func (r *rig) startSluice() {
	address := r.newAddress()
	r.serve = r.startService("serve", "serve", `":8484"`, strconv.Quote(address), loopback+":8484", address, `":5433"`, strconv.Quote(r.newAddress()))
	for i := range r.services["worker"].Deploy.Replicas {
		r.workers = append(r.workers, r.startService("worker", fmt.Sprint("worker-", i+1), loopback+":8485", r.newAddress()))
	}
	token := r.services["serve"].Environment["SLUICE_ADMIN_TOKEN"]
	r.api, r.shellEnv = client.New("http://"+address, token), []string{"SLUICE_URL=http://" + address, "SLUICE_TOKEN=" + token, "HOME=" + r.dir}
	must(r.T, r.awaitSluice(r.Context()))
}

// startService runs a service of docker-compose.yml behind proxies and on a disk of its own.
func (r *rig) startService(kind, name string, moves ...string) *process {
	started := make(chan *process, 1)
	self := sync.OnceValue(func() *process { return <-started })
	s := r.services[kind].moved(r.T, append(moves,
		"@postgres/", "@"+r.proxyPostgres(self)+"/", "s3:8333", r.proxyS3(self), "temporal:7233", r.temporalAddress)...)
	must(r.T, os.Mkdir(r.path(name), 0o700))
	line := append([]string{"unshare", "--map-root-user", "--mount", "sh", "-c", ownDisk, r.path(name), r.binary}, s.Command...)
	env := append(environ(s.Environment), "HOME="+r.path(name), "TMPDIR="+r.path(name), "PGAPPNAME="+name)
	health, err := url.Parse(s.Healthcheck.Test[len(s.Healthcheck.Test)-1])
	must(r.T, err)
	started <- r.supervise(name, line, env, func(ctx context.Context) error {
		answer, err := http.DefaultClient.Do((&http.Request{URL: health}).WithContext(ctx))
		if err != nil {
			return err
		}
		if answer.Body.Close(); answer.StatusCode != http.StatusOK {
			return errors.New(answer.Status)
		}
		return nil
	})
	return self()
}

func (r *rig) awaitSluice(ctx context.Context) error {
	err := r.serve.await(ctx)
	for _, worker := range r.workers {
		err = errors.Join(err, worker.await(ctx))
	}
	return err
}

// sluice runs the command as an administrator would.
func (r *rig) sluice(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, r.binary, args...)
	command.Env, command.Dir = r.shellEnv, r.dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("sluice %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return nil
}

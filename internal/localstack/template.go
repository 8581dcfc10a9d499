package localstack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"sluice/internal/localstack/usercache"
)

const templatePrefix = "test-catalog-"

// Template is a cluster that is made once and kept in the user's cache, since copying
// one is many times faster than making one.
type Template struct {
	// Version must change with what Prepare does.
	Version string
	// Prepare fills the database postgres, which is the only one.
	Prepare func(ctx context.Context, url string) error
}

// Start runs a disposable server on a copy of the template, in a new folder.
func (t Template) Start(ctx context.Context, dir string) (*Postgres, error) {
	program, err := postgresProgram.find(ctx)
	if err != nil {
		return nil, err
	}
	// A cluster suits only the build of PostgreSQL that made it.
	info, err := os.Stat(program)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf(templatePrefix+"%.6x", sha256.Sum256(fmt.Append(nil, t.Version, program, info.ModTime().Unix())))
	template, err := usercache.Install(ctx, name, func(dir string) error { return t.make(ctx, dir) })
	if err != nil {
		return nil, err
	}
	if err := usercache.Evict(template, templatePrefix); err != nil {
		return nil, err
	}
	if err := copyCluster(template, dir); err != nil {
		return nil, fmt.Errorf("copy the cluster in %s: %w", template, err)
	}
	return StartPostgres(ctx, PostgresConfig{Dir: dir, Disposable: true})
}

func (t Template) make(ctx context.Context, dir string) error {
	server, err := StartPostgres(ctx, PostgresConfig{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Stop()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// These two would be most of each copy.
	for _, unused := range []string{"template0", "template1"} {
		for _, statement := range []string{"ALTER DATABASE " + unused + " IS_TEMPLATE false", "DROP DATABASE " + unused} {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
	}
	return t.Prepare(ctx, server.URL("postgres"))
}

func copyCluster(from, to string) error {
	var files errgroup.Group
	files.SetLimit(runtime.NumCPU())
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, name)
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			files.Go(func() error { return copyFile(filepath.Join(from, name), target) })
			return nil
		}
		if err := os.Mkdir(target, 0o700); err != nil {
			return err
		}
		return giveToPostgres(target)
	})
	if failure := files.Wait(); failure != nil {
		return failure
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return giveToPostgres(to)
}

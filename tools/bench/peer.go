package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"sluice/internal/judge"
)

//go:embed programs/*.py programs/spark/*.py programs/flink/*.py programs/flink/*.sql programs/merge
var programs embed.FS

const postgresDriver = "org.postgresql:postgresql:42.7.8"

// releases says what to install for each peer, from PyPI and from Maven Central.
var releases = map[system]struct {
	python string
	jars   []string
}{
	spark: {"pyspark==4.2.0", []string{"io.delta:delta-spark_4.2_2.13:4.4.1", "org.apache.spark:spark-sql-kafka-0-10_2.13:4.2.0", postgresDriver}},
	flink: {"apache-flink==2.3.0", []string{"org.apache.flink:flink-sql-parquet:2.3.0", "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
		"org.apache.flink:flink-connector-jdbc-postgres:4.0.0-2.0", postgresDriver,
		"org.apache.hadoop:hadoop-client-api:3.4.2", "org.apache.hadoop:hadoop-client-runtime:3.4.2"}},
}

// peer is the process of Spark or Flink, which obeys programs/protocol.py.
type peer struct {
	scratch
	system   system
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *os.File
}

type request struct {
	Action   string            `json:"action"`
	Folder   string            `json:"folder"`
	Workload string            `json:"workload,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

// installPeer makes a peer that is ready to start.
func installPeer(ctx context.Context, s settings, name system) (*peer, error) {
	python, err := judge.InstallPython(ctx, releases[name].python)
	if err != nil {
		return nil, err
	}
	jars, err := judge.InstallClassPath(ctx, releases[name].jars...)
	if err != nil {
		return nil, err
	}
	dir, err := newScratch(s)
	if err != nil {
		return nil, err
	}
	process := exec.Command(python, "-m", string(name), jars)
	process.Dir = dir.path("programs")
	process.Env = append(os.Environ(), "TZ=UTC", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS="+dir.path(), "AWS_EC2_METADATA_DISABLED=true",
		"JAVA_TOOL_OPTIONS=-Djava.io.tmpdir="+dir.path(), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its JVM can be ended with it
	return &peer{scratch: dir, system: name, process: process}, os.CopyFS(dir.path(), programs)
}

func (p *peer) start() error {
	log, err := os.Create(p.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	var theirEnd *os.File
	if p.replies, theirEnd, err = os.Pipe(); err != nil {
		return err
	}
	defer theirEnd.Close()
	p.process.Stdout, p.process.Stderr, p.process.ExtraFiles = log, log, []*os.File{theirEnd}
	if p.requests, err = p.process.StdinPipe(); err != nil {
		return err
	}
	return p.process.Start()
}

// call returns when the peer has done what was asked. The first call starts it.
func (p *peer) call(ctx context.Context, r request) error {
	if p.process.Process == nil {
		if err := p.start(); err != nil {
			return fmt.Errorf("start %s: %w", p.system, err)
		}
	}
	defer context.AfterFunc(ctx, p.kill)()
	var failure string
	if err := errors.Join(json.NewEncoder(p.requests).Encode(r), json.NewDecoder(p.replies).Decode(&failure)); err != nil {
		log, _ := os.ReadFile(p.path("log")) // the error is worth giving without it
		return fmt.Errorf("%s ended: %w\n%s", p.system, err, log[max(0, len(log)-4000):])
	}
	if failure != "" {
		return fmt.Errorf("%s, asked to %s: %s", p.system, r.Action, failure)
	}
	return nil
}

func (p *peer) kill() { _ = syscall.Kill(-p.process.Process.Pid, syscall.SIGKILL) } // it may have ended by itself

func (p *peer) close() {
	if p.process.Process != nil {
		p.kill()
		_ = p.process.Wait()
		p.replies.Close()
	}
	p.remove()
}

package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sluice/internal/duck"
	"sluice/internal/guard"
	"sluice/internal/sqltree"
)

const (
	// spillFactor times the memory limit is how much disk one query may use.
	spillFactor = 8
	// memoryAllowance is for the program itself, and for what DuckDB does not count.
	memoryAllowance = 512 << 20
	memoryInterval  = 10 * time.Millisecond
)

// RunChildIfAsked makes this process a query process, and never returns, if a
// Service started it as one. Call it first in main, and in TestMain.
func RunChildIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return
	}
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM) // the service decides when its queries end
	fmt.Fprintln(os.Stderr, "query process:", serve(context.Background(), os.NewFile(outputFD, "output")))
	os.Exit(1)
}

// child is the state of a query process.
type child struct {
	setup
	conn   *sql.Conn
	output io.Writer
	// defined are the views that the last query needed.
	defined []guard.View
	columns *lru.Cache[string, []Column]
	// zone and small are as last set. The zone "" is UTC.
	zone  string
	small bool
}

func serve(ctx context.Context, output io.Writer) error {
	input, c := json.NewDecoder(os.Stdin), &child{output: output}
	if err := input.Decode(&c.setup); errors.Is(err, io.EOF) {
		os.Exit(0)
	} else if err != nil {
		return err
	}
	requests := make(chan request)
	go c.listen(input, requests)
	if err := c.open(ctx); err != nil {
		return err
	}
	// Asks Linux to end a query rather than the service. Other systems have no such file.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	for {
		r := <-requests
		done := make(chan struct{})
		go c.watchMemory(done)
		answer, err := c.handle(ctx, r)
		close(done)
		if err != nil {
			answer = c.failure(err)
		}
		if err := c.send(answer); err != nil {
			return err
		}
	}
}

// listen reads on even while a query runs, since the end of the input is how
// the process learns that the service has gone, however it went.
func (c *child) listen(input *json.Decoder, requests chan<- request) {
	for {
		var r request
		if input.Decode(&r) != nil {
			os.RemoveAll(filepath.Dir(c.SpillDir))
			os.Exit(0)
		}
		requests <- r
	}
}

// watchMemory backs DuckDB's own limit, which leaves out large strings and lists.
func (c *child) watchMemory(done <-chan struct{}) {
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		statm, err := os.ReadFile("/proc/self/statm")
		if err != nil {
			return // not Linux
		}
		pages, _ := strconv.ParseInt(strings.Fields(string(statm))[1], 10, 64)
		if pages*int64(os.Getpagesize()) > c.MemoryBytes+memoryAllowance {
			os.Exit(exitOutOfMemory)
		}
	}
}

func (c *child) open(ctx context.Context) error {
	db, err := duck.Open(ctx, duck.Config{MemoryBytes: c.MemoryBytes, SpillDir: c.SpillDir})
	if err != nil {
		return err
	}
	if c.conn, err = db.Conn(ctx); err != nil {
		return err
	}
	if c.columns, err = lru.New[string, []Column](memoEntries); err != nil {
		return err
	}
	_, err = c.conn.ExecContext(ctx, strings.Join([]string{
		guard.Harden,
		fmt.Sprintf("SET max_temp_directory_size = '%dB'", spillFactor*c.MemoryBytes),
		"SET parquet_metadata_cache = true", // the lake's files never change
		"SET allowed_directories = " + duck.Strings(c.Folders),
		"SET allowed_paths = " + duck.Strings([]string{outputPath}),
		"SET allow_persistent_secrets = false",
		"SET enable_external_access = false",
		"SET allowed_configs = ['TimeZone', 'threads']",
		"SET lock_configuration = true",
	}, ";"))
	return err
}

func (c *child) send(answer reply) error {
	line, err := json.Marshal(answer)
	if err == nil {
		_, err = fmt.Fprintf(c.output, "%c%s\n", replyMark, line)
	}
	return err
}

func (c *child) handle(ctx context.Context, r request) (answer reply, err error) {
	switch r.Operation {
	case parseQuery:
		answer.Tree, err = sqltree.Serialize(ctx, c.conn, r.SQL)
		return answer, err
	case renderQuery:
		answer.SQL, err = sqltree.RenderJSON(ctx, c.conn, r.Tree)
		return answer, err
	}
	if err := c.configure(ctx, r); err != nil {
		return answer, err
	}
	if err := c.define(ctx, r.Views); err != nil {
		return answer, hide(err, r.Hides)
	}
	if r.Operation == describeQuery {
		if answer.Parameters, err = parameterTypes(ctx, c.conn, r.SQL); err != nil {
			return answer, hideFiles(err, r.Hides)
		}
	}
	answer.Columns, err = c.columnsOf(ctx, r, len(answer.Parameters))
	if err != nil || r.Operation == describeQuery {
		return answer, hideFiles(err, r.Hides)
	}
	if err := c.send(answer); err != nil {
		return answer, err
	}
	_, err = c.conn.ExecContext(ctx, copyRows(r.SQL, answer.Columns), outputPath)
	return reply{}, hide(err, r.Hides)
}

func (c *child) configure(ctx context.Context, r request) error {
	if r.TimeZone != c.zone {
		if _, err := c.conn.ExecContext(ctx, "SET TimeZone = "+duck.String(cmp.Or(r.TimeZone, "UTC"))); err != nil {
			return err
		}
		c.zone = r.TimeZone
	}
	if r.Small != c.small {
		statement := "RESET threads"
		if r.Small {
			statement = "SET threads = 1"
		}
		if _, err := c.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
		c.small = r.Small
	}
	return nil
}

// define creates views, from the first that differs from the last query's. Any
// that are left over do no harm: no checked query can name them.
func (c *child) define(ctx context.Context, views []guard.View) error {
	for i, view := range views {
		if i < len(c.defined) && c.defined[i] == view {
			continue
		}
		if err := view.Create(ctx, c.conn); err != nil {
			c.defined = c.defined[:i]
			return err
		}
		// New files leave the views above a scan as they are.
		if i < len(c.defined) && outline(c.defined[i]) == outline(view) {
			c.defined[i] = view
		} else {
			c.defined = append(c.defined[:i], view)
		}
	}
	return nil
}

// outline is a view without the files that it scans.
func outline(view guard.View) guard.View {
	if view.Shape != "" {
		view.SQL = ""
	}
	return view
}

// columnsOf binds a query only if it has not seen it over views of the same shape.
func (c *child) columnsOf(ctx context.Context, r request, parameters int) ([]Column, error) {
	question := sha256.New()
	fmt.Fprintf(question, "%q", r.SQL)
	for _, view := range r.Views {
		fmt.Fprintf(question, "%#v", outline(view))
	}
	key := string(question.Sum(nil))
	if columns, known := c.columns.Get(key); known {
		return columns, nil
	}
	columns, err := columnsOf(ctx, c.conn, r.SQL, parameters)
	if err == nil {
		c.columns.Add(key, columns)
	}
	return columns, err
}

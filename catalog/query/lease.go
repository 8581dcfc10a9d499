package query

import (
	"cmp"
	"context"
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"

	"sluice/internal/sqltree"
)

// lease is one query's use of a process. It is the guard.Parser for that query.
type lease struct {
	ctx      context.Context // whose end kills the process
	process  *process
	rendered *renderings
	release  func()
}

// blame puts the reason for a kill in the place of its effect.
func (l *lease) blame(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(l.ctx), err)
}

func (l *lease) ask(r request) (reply, error) {
	answer, err := l.process.ask(r)
	return answer, l.blame(err)
}

// row returns the running query's next row, or nil at its end.
func (l *lease) row() ([]byte, error) {
	row, _, err := l.process.read()
	return row, l.blame(err)
}

const (
	memoEntries  = 256
	memoMaxBytes = 16 << 10
)

// renderings remembers DuckDB's spelling of trees, by the hash of their JSON.
type renderings = lru.Cache[[sha256.Size]byte, string]

func (l *lease) Parse(_ context.Context, sql string) (*sqltree.Node, error) {
	return sqltree.ParseBy(sql, func() (string, error) {
		answer, err := l.ask(request{Operation: parseQuery, SQL: sql})
		return answer.Tree, err
	})
}

func (l *lease) Render(_ context.Context, query *sqltree.Node) (string, error) {
	tree := query.JSON()
	key := sha256.Sum256([]byte(tree))
	if sql, ok := l.rendered.Get(key); ok {
		return sql, nil
	}
	answer, err := l.ask(request{Operation: renderQuery, Tree: tree})
	if err == nil && len(answer.SQL) <= memoMaxBytes {
		l.rendered.Add(key, answer.SQL)
	}
	return answer.SQL, err
}

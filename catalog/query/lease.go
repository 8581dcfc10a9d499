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
	ctx     context.Context // whose end kills the process
	process *process
	memo    *memo
	release func()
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
	memoMaxBytes = 16 << 10 // of SQL; its tree is some fifty times that
)

// memo remembers DuckDB's answers, which depend on nothing but the question.
// Dashboards repeat their queries, and every query repeats its views.
type memo struct {
	trees *lru.Cache[string, *sqltree.Node]
	texts *lru.Cache[[sha256.Size]byte, string]
}

func newMemo() *memo {
	// Only a size below one fails.
	trees, _ := lru.New[string, *sqltree.Node](memoEntries)
	texts, _ := lru.New[[sha256.Size]byte, string](memoEntries)
	return &memo{trees, texts}
}

func (l *lease) Parse(_ context.Context, sql string) (*sqltree.Node, error) {
	if tree, ok := l.memo.trees.Get(sql); ok {
		return tree.Clone(), nil
	}
	answer, err := l.ask(request{Operation: parseQuery, SQL: sql})
	if err == nil && len(sql) <= memoMaxBytes {
		l.memo.trees.Add(sql, answer.Tree.Clone())
	}
	return answer.Tree, err
}

func (l *lease) Render(_ context.Context, query *sqltree.Node) (string, error) {
	key := sha256.Sum256([]byte(query.JSON()))
	if sql, ok := l.memo.texts.Get(key); ok {
		return sql, nil
	}
	answer, err := l.ask(request{Operation: renderQuery, Tree: query})
	if err == nil && len(answer.SQL) <= memoMaxBytes {
		l.memo.texts.Add(key, answer.SQL)
	}
	return answer.SQL, err
}

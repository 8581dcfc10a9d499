package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"sluice/internal/option"
	"sluice/internal/source"
)

// batch reads a whole table or view.
type batch struct {
	*reader
	fingerprint string
	snapshot    string // the server's, when the fingerprint was taken
	nextScan    time.Time
}

func openBatch(ctx context.Context, env source.Env, options option.Values) (source.Batch, error) {
	r, err := openReader(ctx, env, options)
	if err != nil {
		return nil, err
	}
	return &batch{reader: r}, nil
}

// Fingerprint sums the rows' transaction numbers on the server, unless no
// transaction has ended there since it last did.
func (b *batch) Fingerprint(ctx context.Context) (string, error) {
	var snapshot string
	if err := b.conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&snapshot); err != nil {
		return "", b.wrap(err)
	}
	if snapshot == b.snapshot || time.Now().Before(b.nextScan) {
		return b.fingerprint, nil
	}
	t, err := b.describe(ctx)
	if err != nil || !t.stored() {
		return "", b.wrap(err)
	}
	started := time.Now()
	var rows string
	if err := b.conn.QueryRow(ctx, "SELECT concat(count(*), ' ', sum(hashint8extended(xmin::text::int8, 0))) FROM "+t.Quoted).Scan(&rows); err != nil {
		return "", b.wrap(err)
	}
	b.snapshot, b.nextScan = snapshot, restUntil(started)
	b.fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, t.Server, t.Parts, shapeOf(t.Columns).Columns.Definitions(), rows)))
	return b.fingerprint, nil
}

func (b *batch) Read(ctx context.Context) (*source.Slice, error) {
	t, err := b.describe(ctx)
	if err != nil {
		return nil, b.wrap(err)
	}
	rows := b.newSpool()
	defer rows.discard()
	if err := rows.copy(ctx, "SELECT 0, "+selectList(t.Columns)+" FROM "+t.Quoted); err != nil {
		return nil, b.wrap(err)
	}
	slice, err := rows.slice(ctx, t.Columns, "")
	if err == nil && slice.Query == "" {
		slice.Query = slice.Columns.EmptyQuery()
	}
	return slice, b.wrap(err)
}

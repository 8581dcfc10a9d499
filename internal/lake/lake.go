// Package lake keeps tables' rows as immutable Parquet files, and publishes each
// table as Delta.
//
// A file counts only while the catalog names it. Small files live in the catalog
// itself until a publication merges them into the warehouse. Merging changes no
// version and no row order: a merged file carries each row's version, so the
// same files serve queries, lagging streams and time travel.
//
// A publication is frozen in the catalog before it is written, so whoever comes
// after a crash writes the same bytes. Only vacuum deletes from the warehouse; a
// crash elsewhere leaves at worst orphans for it.
package lake

import (
	"cmp"
	"context"
	"fmt"

	"sluice/internal/blob"
	"sluice/internal/store"
)

const defaultCacheBytes = 2 << 30

// Config says where a lake keeps its files.
type Config struct {
	// Warehouse is a folder or s3://bucket/prefix.
	Warehouse string
	// CacheDir is a local folder, which processes can share. New files are made
	// there, so it is best on the same file system as a warehouse folder.
	CacheDir string
	// CacheBytes bounds the cached files that no Scan is using. Zero means 2 GiB.
	CacheBytes int64
}

// Lake is one warehouse and its catalog. It is safe for concurrent use.
type Lake struct {
	store     *store.Store
	warehouse blob.Store
	cache     *cache
}

// Open opens a lake. It writes nothing to the warehouse.
func Open(ctx context.Context, st *store.Store, config Config) (*Lake, error) {
	warehouse, err := blob.Open(ctx, config.Warehouse)
	if err != nil {
		return nil, err
	}
	cache, err := openCache(config.CacheDir, cmp.Or(config.CacheBytes, defaultCacheBytes))
	if err != nil {
		return nil, fmt.Errorf("open the file cache in %q: %w", config.CacheDir, err)
	}
	return &Lake{st, warehouse, cache}, nil
}

// Close removes this process's cached files.
func (l *Lake) Close() error { return l.cache.close() }

// Location is a table's Delta folder: an absolute path or an s3:// address.
func (l *Lake) Location(table store.Table) string { return l.warehouse.URL(table.Location) }

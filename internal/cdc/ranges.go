package cdc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"sluice/internal/draft"
	"sluice/internal/duck"
	"sluice/internal/lake"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Each large file of a large table has, in a hidden table, a few ranges that between
// them hold all of its keys. One least and greatest key would not do: a single old key
// among new ones, or keys that start with a region, make that span the whole table.
// Files never change, so their ranges stay true, and a file without any is searched.
const (
	// rangesRole is followed by the keys' names, since ranges hold them by position.
	rangesRole = "key_ranges of "
	// indexedRows is the size from which a table's files get ranges.
	indexedRows = 500_000
	// aimedRanges are made for one file or batch. If its keys give more than
	// mostRanges, it gets one.
	aimedRanges = 32
	mostRanges  = 2048
	sampledKeys = 512
)

// rangedKeys are the keys whose order stays the same as their types widen.
func (s Spec) rangedKeys() schema.Columns {
	return slices.DeleteFunc(slices.Clone(s.Keys), func(c schema.Column) bool {
		return slices.Contains([]schema.Kind{schema.Struct, schema.Array, schema.Map}, c.Type.Kind)
	})
}

func (m *merge) indexes(table *draft.Table) bool {
	return m.eventRows > 0 && table.Rows >= indexedRows && len(m.rangedKeys()) > 0
}

// candidates lists the files, of the target or of its events, that may hold a key of the batch.
func (m *merge) candidates(ctx context.Context, table *draft.Table) ([]store.File, error) {
	files, err := table.Files(ctx, 0)
	if err != nil || m.truncating || !m.indexes(table) {
		return files, err
	}
	_, stored, err := m.storedRanges(ctx)
	if err != nil {
		return nil, err
	}
	if m.keyRanges == "" {
		bucket := m.rangedKeys()[0].Quoted()
		if m.eventRows > mostRanges {
			if bucket, err = m.bucket(ctx, m.events, m.eventRows, m.rangedKeys()[0]); err != nil {
				return nil, err
			}
		}
		if m.keyRanges, _, err = m.step.Stage(ctx, m.ranges(m.events, "''", bucket)); err != nil {
			return nil, err
		}
	}
	var meet []string
	for i := range m.rangedKeys() {
		meet = append(meet, fmt.Sprintf("f.low%[1]d <= b.high%[1]d AND b.low%[1]d <= f.high%[1]d", i))
	}
	apart, err := column[string](ctx, m.step.DB, fmt.Sprintf(`SELECT file FROM (%[1]s) EXCEPT SELECT f.file FROM (%[1]s) f JOIN %[2]s b ON %[3]s ORDER BY 1`,
		stored, m.keyRanges, strings.Join(meet, " AND ")))
	return slices.DeleteFunc(slices.Clone(files), func(f store.File) bool { return among(apart, f) }), err
}

// indexKeys gives ranges to the files that lack them. After a merge that rewrote most
// files, it waits for one that would have gained from them.
func (m *merge) indexKeys(ctx context.Context, rewritten int64) error {
	tables := []*draft.Table{m.target}
	if m.replays() {
		events, err := m.target.Hidden(ctx, eventsRole)
		if err != nil {
			return err
		}
		tables = append(tables, events)
	}
	if tables = slices.DeleteFunc(tables, func(t *draft.Table) bool { return !m.indexes(t) }); len(tables) == 0 {
		return nil
	}
	index, stored, err := m.storedRanges(ctx)
	if err != nil {
		return err
	}
	known, err := column[string](ctx, m.step.DB, "SELECT DISTINCT file FROM ("+stored+") ORDER BY 1")
	if err != nil {
		return err
	}
	var live, queries []string
	for _, table := range tables {
		files, err := table.Files(ctx, 0)
		if err != nil {
			return err
		}
		var lacking []store.File
		for _, file := range files {
			if among(known, file) {
				live = append(live, file.Path)
			} else if file.Rows >= manyRows {
				lacking = append(lacking, file)
			}
		}
		if len(lacking) == 0 || table == m.target && 2*rewritten > int64(len(files)) {
			continue
		}
		query, err := m.rangesOfFiles(ctx, table, lacking)
		if err != nil {
			return err
		}
		queries = append(queries, query)
	}
	if len(queries) == 0 {
		return nil
	}
	write := index.Append
	if len(known) > 2*len(live) {
		write = index.Replace
		queries = append(queries, fmt.Sprintf("FROM (%s) WHERE file IN (SELECT unnest(%s::VARCHAR[]))", stored, duck.Strings(live)))
	}
	_, err = write(ctx, "("+strings.Join(queries, ") UNION ALL (")+")", index.Columns)
	return err
}

func among(sortedPaths []string, file store.File) bool {
	_, found := slices.BinarySearch(sortedPaths, file.Path)
	return found
}

// storedRanges returns the hidden table, and a query for its rows.
func (m *merge) storedRanges(ctx context.Context) (*draft.Table, string, error) {
	index, err := m.target.Hidden(ctx, rangesRole+strings.ToLower(names(m.rangedKeys())))
	if err != nil {
		return nil, "", err
	}
	columns := schema.Columns{{Name: "file", Type: schema.Of(schema.String)}}
	for i, key := range m.rangedKeys() {
		stored := m.target.Columns[m.target.Columns.Index(key.Name)].Type
		columns = append(columns, schema.Column{Name: fmt.Sprint("low", i), Type: stored}, schema.Column{Name: fmt.Sprint("high", i), Type: stored})
	}
	if err := index.Extend(columns); err != nil {
		return nil, "", err
	}
	query, err := index.ScanAll(ctx)
	return index, query, err
}

func (m *merge) rangesOfFiles(ctx context.Context, table *draft.Table, files []store.File) (string, error) {
	largest := slices.MaxFunc(files, func(a, b store.File) int { return cmp.Compare(a.Rows, b.Rows) })
	sample, err := table.Scan(ctx, []store.File{largest}, lake.ScanOptions{})
	if err != nil {
		return "", err
	}
	bucket, err := m.bucket(ctx, "("+sample+")", largest.Rows, table.Columns[table.Columns.Index(m.rangedKeys()[0].Name)])
	if err != nil {
		return "", err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	scan, err := table.Scan(ctx, files, lake.ScanOptions{WithFile: true})
	return fmt.Sprintf("SELECT * REPLACE (%s[file + 1] AS file) FROM (%s)", duck.Strings(paths), m.ranges("("+scan+")", lake.FileColumn, bucket)), err
}

// ranges is a query for the least and greatest keys in each bucket of each file.
func (m *merge) ranges(relation, file, bucket string) string {
	var ofKeys, ofRanges []string
	for i, key := range m.rangedKeys() {
		ofKeys = append(ofKeys, fmt.Sprintf("min(%[1]s) AS low%[2]d, max(%[1]s) AS high%[2]d", key.Quoted(), i))
		ofRanges = append(ofRanges, fmt.Sprintf("min(low%[1]d) AS low%[1]d, max(high%[1]d) AS high%[1]d", i))
	}
	return fmt.Sprintf(`SELECT file, %s FROM (
		SELECT *, CASE WHEN count(*) OVER (PARTITION BY file) <= %d THEN bucket END AS kept
		FROM (SELECT %s AS file, %s AS bucket, %s FROM %s GROUP BY 1, 2)) GROUP BY file, kept`,
		strings.Join(ofRanges, ", "), mostRanges, file, bucket, strings.Join(ofKeys, ", "), relation)
}

// bucket is an expression that sorts a relation's keys into about aimedRanges of
// neighbours. Any other would give true ranges too, only looser ones.
func (m *merge) bucket(ctx context.Context, relation string, rows int64, key schema.Column) (string, error) {
	sample := fmt.Sprintf("(SELECT %[1]s AS k FROM %[2]s WHERE hash(%[1]s) <= %[3]d::UBIGINT)", key.Quoted(), relation, math.MaxUint64/uint64(rows/sampledKeys+1))
	switch key.Type.Kind {
	case schema.String:
		keys, err := column[string](ctx, m.step.DB, "SELECT DISTINCT k FROM "+sample+" WHERE k IS NOT NULL ORDER BY 1")
		return fmt.Sprintf("left(%s, %d)", key.Quoted(), prefixLength(keys)), err
	case schema.Integer, schema.Long:
		var width int64
		err := m.step.DB.QueryRowContext(ctx, fmt.Sprintf("SELECT coalesce(quantile_disc(k, 0.9) // %[1]d - quantile_disc(k, 0.1) // %[1]d, 0) + 1 FROM %s",
			aimedRanges, sample)).Scan(&width)
		return fmt.Sprintf("%s // %d", key.Quoted(), width), duck.Classify(err)
	default:
		return "true", nil
	}
}

// prefixLength is the greatest at which sorted keys have at most aimedRanges prefixes.
func prefixLength(keys []string) int {
	const longest = 64
	var shared []int
	for i := 1; i < len(keys); i++ {
		a, b, n := []rune(keys[i-1]), []rune(keys[i]), 0
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		shared = append(shared, n)
	}
	if len(shared) < aimedRanges {
		return longest
	}
	slices.Sort(shared)
	return shared[aimedRanges-1]
}

// column reads the only one of a query.
func column[T any](ctx context.Context, db duck.Session, query string) ([]T, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, duck.Classify(err)
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, duck.Classify(rows.Err())
}

package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/schema"
	"sluice/internal/store"
)

// Path completes names that leave out their catalog, or their schema too.
type Path struct{ Catalog, Schema string }

// Complete names a dataset, function or schema. A name that cannot be completed
// stays as it is, and so names nothing.
func (p Path) Complete(class store.Class, parts []string) store.Ref {
	if class == store.SchemaClass {
		return class.Named(p.complete(parts, 2))
	}
	return class.Named(p.complete(parts, 3))
}

func (p Path) complete(parts []string, want int) string {
	defaults := []string{p.Catalog, p.Schema}[:max(0, min(2, want-len(parts)))]
	if !slices.Contains(defaults, "") {
		parts = slices.Concat(defaults, parts)
	}
	return strings.ToLower(strings.Join(parts, "."))
}

// published reports whether a dataset is for anyone but its own pipeline.
func published(dataset store.Dataset) bool { return !dataset.Private && dataset.Kind != store.Sink }

// Visible lists the tables and views on which a reader holds a privilege.
func Visible(ctx context.Context, reader *access.Judge, privilege access.Privilege) ([]store.Dataset, error) {
	datasets, err := reader.Catalog.Datasets(ctx)
	if err != nil {
		return nil, fmt.Errorf("list tables: %w", err)
	}
	return VisibleAmong(ctx, reader, privilege, datasets)
}

// VisibleAmong is Visible for some datasets only.
func VisibleAmong(ctx context.Context, reader *access.Judge, privilege access.Privilege, datasets []store.Dataset) ([]store.Dataset, error) {
	allowed, err := reader.Allows(ctx, privilege, access.Refs(datasets)...)
	var visible []store.Dataset
	for i, ok := range allowed {
		if ok && published(datasets[i]) {
			visible = append(visible, datasets[i])
		}
	}
	return visible, err
}

// Find returns a table or view on which a reader holds a privilege. Any other
// reads as missing, with a suggestion from among those that they may see.
func Find(ctx context.Context, reader *access.Judge, privilege access.Privilege, name string) (store.Readable, error) {
	ref := store.DatasetClass.Named(name)
	dataset, err := reader.Catalog.Readable(ctx, ref.Name)
	switch {
	case err == nil && !published(dataset.Dataset):
		err = reader.Refuse(ctx, string(privilege), access.NotFound(ref))
	case err == nil || errors.Is(err, store.ErrNotFound):
		err = reader.Require(ctx, privilege, ref)
	}
	if !errors.Is(err, store.ErrNotFound) {
		return dataset, err
	}
	visible, failure := Visible(ctx, reader, access.Browse)
	if failure != nil {
		return store.Readable{}, failure
	}
	return store.Readable{}, fmt.Errorf("%w%s", err, suggest(ref.Name, visible))
}

func suggest(name string, visible []store.Dataset) string {
	var names []string
	for _, dataset := range visible {
		if strings.HasSuffix(dataset.Name, "."+name) {
			return "; did you mean " + dataset.Name + "?"
		}
		names = append(names, dataset.Name)
	}
	return fault.Suggest(name, names)
}

// Columns returns the columns that a dataset's readers see: none until it is loaded.
func Columns(dataset store.Readable) schema.Columns {
	if dataset.View != nil {
		return dataset.View.Columns.Visible()
	}
	return dataset.Table.Columns.Visible()
}

// ColumnsOfEach is Columns for the datasets of a listing, in one round trip.
func ColumnsOfEach(ctx context.Context, q store.Queries, datasets []store.Dataset) ([]schema.Columns, error) {
	ids := make([]int64, len(datasets))
	for i, dataset := range datasets {
		ids[i] = dataset.TableID
	}
	stored, err := q.TableColumns(ctx, ids)
	columns := make([]schema.Columns, len(datasets))
	for i, dataset := range datasets {
		columns[i] = Columns(store.Readable{Dataset: dataset, Table: store.Table{Columns: stored[dataset.TableID]}})
	}
	return columns, err
}

// lookUp finds a dataset that the scope's author may read.
func (b *binder) lookUp(ctx context.Context, name string, s scope) (store.Readable, error) {
	if s.top {
		return Find(ctx, b.reader, access.Select, name)
	}
	ref := store.DatasetClass.Named(name)
	dataset, err := b.reader.Catalog.Readable(ctx, ref.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return dataset, err
	}
	author, err := s.judge.Rely(ctx, access.Select, ref)
	if err != nil {
		return dataset, err
	}
	ownPrivate := dataset.Private && dataset.PipelineID == s.pipelineID
	if !author.Allowed || !published(dataset.Dataset) && !ownPrivate {
		return dataset, b.reader.Refuse(ctx, string(access.Select), fault.Userf("its owner %s cannot read %s", s.judge.Name, ref))
	}
	needed := access.Select
	if dataset.Private {
		needed = access.Own
	}
	direct, err := b.reader.Decide(ctx, needed, ref)
	b.Hides = b.Hides || !direct.Allowed
	return dataset, err
}

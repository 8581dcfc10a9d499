package query

import (
	"cmp"
	"context"
	"errors"

	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/store"
)

// drop reads what follows DROP.
func (p parser) drop() *command {
	class, phrase := p.class()
	if phrase == "" || class == store.MetastoreClass {
		p.Failf(fault.Position{}, "write DROP TABLE, VIEW, PIPELINE, FUNCTION, SCHEMA, CATALOG, LOCATION or SECRET SCOPE and a name")
	}
	ifExists := p.Accept("IF EXISTS")
	ref := p.objectOf(class)
	c := &command{tag: "DROP " + phrase}
	c.change = func(ctx context.Context, judge *access.Judge) error {
		object, err := judge.Managed(ctx, ref)
		if ifExists && errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if class == store.PipelineClass {
			c.dropped = &store.Pipeline{Object: object}
		} else if class == store.DatasetClass && phrase == "VIEW" {
			if dataset, err := judge.Catalog.Dataset(ctx, ref.Name); err != nil || dataset.Kind != store.PlainView {
				return cmp.Or(err, fault.Userf("%s is a %s, which holds rows: use DROP TABLE", ref.Name, dataset.Kind))
			}
		}
		judge.Record(ctx, c.tag, ref, "")
		return judge.Catalog.Drop(ctx, object)
	}
	return c
}

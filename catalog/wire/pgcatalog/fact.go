package pgcatalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sluice/catalog/wire/pgvalue"
	"sluice/internal/access"
	"sluice/internal/guard"
	"sluice/internal/store"
)

// firstUserOID is where PostgreSQL starts to number what users make. An object's
// OID follows from its id, so it is the same for every reader and at every time.
const firstUserOID = 16384

// row is an object of the JSON that relations.sql reads a fact from.
type row map[string]any

// facts are all that the relations are made of.
var facts = map[string]func(*Scope, context.Context, *access.Judge) ([]row, error){
	"databases": (*Scope).databaseRows, "schemas": (*Scope).schemaRows, "tables": (*Scope).tableRows,
	"columns": (*Scope).columnRows, "roles": (*Scope).roleRows, "types": (*Scope).typeRows, "settings": (*Scope).settingRows,
}

func objectRow(object store.Object, name string) row {
	return row{"oid": firstUserOID + object.ID, "name": name, "owner": firstUserOID + object.OwnerID, "comment": comment(object.Comment)}
}

func comment(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *Scope) databaseRows(ctx context.Context, reader *access.Judge) (rows []row, err error) {
	catalogs, err := s.containers(ctx, reader, store.CatalogClass)
	for _, catalog := range catalogs {
		rows = append(rows, objectRow(catalog, catalog.Name))
	}
	return rows, err
}

func (s *Scope) schemaRows(ctx context.Context, reader *access.Judge) (rows []row, err error) {
	schemas, err := s.containers(ctx, reader, store.SchemaClass)
	for _, schema := range schemas {
		if name, inside := strings.CutPrefix(schema.Name, s.Database+"."); inside {
			rows = append(rows, objectRow(schema, name))
		}
	}
	return rows, err
}

func (s *Scope) tableRows(ctx context.Context, reader *access.Judge) (rows []row, err error) {
	datasets, err := s.visible(ctx, reader)
	if err != nil {
		return nil, err
	}
	meanings := s.meanings(datasets)
	for _, dataset := range datasets {
		schema, name, inside := s.locate(dataset)
		if !inside {
			continue
		}
		reading, err := reader.Decide(ctx, access.Select, dataset.Ref())
		if err != nil {
			return nil, err
		}
		r := objectRow(dataset.Object, name)
		r["schema"], r["is_view"], r["readable"] = schema, dataset.Kind == store.PlainView, reading.Allowed
		r["on_path"] = slices.Contains(meanings[name], schema)
		r["bare"] = slices.Equal(meanings[name], []string{schema})
		rows = append(rows, r)
	}
	return rows, nil
}

func (s *Scope) columnRows(ctx context.Context, reader *access.Judge) (rows []row, err error) {
	datasets, err := s.visible(ctx, reader)
	if err != nil {
		return nil, err
	}
	columns, err := guard.ColumnsOfEach(ctx, reader.Catalog, datasets)
	if err != nil {
		return nil, err
	}
	for d, dataset := range datasets {
		if _, _, inside := s.locate(dataset); !inside {
			continue
		}
		for i, column := range columns[d] {
			duckType := column.Type.DuckDB()
			// NOT NULL is left out: a mask may give NULL all the same.
			rows = append(rows, row{"relation": firstUserOID + dataset.ID, "number": i + 1, "name": column.Name,
				"type": pgvalue.Of(duckType).OID, "modifier": pgvalue.Modifier(duckType), "comment": comment(column.Comment)})
		}
	}
	return rows, nil
}

// roleRows has the reader and the owners of what they see, and no other user.
func (s *Scope) roleRows(ctx context.Context, reader *access.Judge) (rows []row, err error) {
	ids := map[int64]bool{reader.ID: true}
	for _, class := range []store.Class{store.CatalogClass, store.SchemaClass} {
		objects, err := s.containers(ctx, reader, class)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			ids[object.OwnerID] = true
		}
	}
	for _, dataset := range s.datasets {
		ids[dataset.OwnerID] = true
	}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		owner, err := reader.As(ctx, id)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{"oid": firstUserOID + id, "name": owner.Name})
	}
	return rows, nil
}

func (*Scope) typeRows(context.Context, *access.Judge) (rows []row, _ error) {
	for _, t := range pgvalue.Types {
		r := row{"oid": t.OID, "name": t.Name, "sql_name": t.SQLName, "size": t.Size, "category": t.Category, "array": t.ArrayOID, "element": 0}
		if t.Element != nil {
			r["element"] = t.Element.OID
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (s *Scope) settingRows(context.Context, *access.Judge) (rows []row, _ error) {
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		rows = append(rows, row{"name": name, "setting": s.Settings[name]})
	}
	return rows, nil
}

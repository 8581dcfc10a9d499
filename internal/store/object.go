package store

import (
	"context"
	"fmt"
	"strings"
)

// AdminID is the principal that every catalog starts with.
const AdminID int64 = 1

// Class is a name space of objects.
type Class string

// The classes of object.
const (
	CatalogClass  Class = "catalog"
	SchemaClass   Class = "schema"
	DatasetClass  Class = "dataset"
	PipelineClass Class = "pipeline"
)

// Object is anything that has an owner and can be granted.
type Object struct {
	ID    int64
	Class Class
	// Name is full and in lower case. Catalogs and schemas have no dot in their
	// own names, so a dataset's name splits at its first two dots.
	Name    string
	OwnerID int64
	Comment string
}

const objectColumns = `o.id, o.class, o.name, o.owner_id, o.comment`

// ensureObject makes an object, and the catalog and schema above it, unless
// they exist.
func (q Queries) ensureObject(ctx context.Context, class Class, name string, ownerID int64) (Object, error) {
	var parentID *int64
	if parentClass, parentName := parentOf(class, name); parentName != "" {
		parent, err := q.ensureObject(ctx, parentClass, parentName, ownerID)
		if err != nil {
			return Object{}, err
		}
		parentID = &parent.ID
	}
	_, err := q.db.Exec(ctx, `
		INSERT INTO objects (parent_id, class, name, owner_id) VALUES ($1, $2, $3, $4)
		ON CONFLICT (class, name) DO NOTHING`, parentID, class, name, ownerID)
	if err != nil {
		return Object{}, fmt.Errorf("create %s %s: %w", class, name, err)
	}
	return q.Object(ctx, class, name)
}

// Object looks one object up by its full name.
func (q Queries) Object(ctx context.Context, class Class, name string) (Object, error) {
	object, err := one[Object](ctx, q, `SELECT `+objectColumns+` FROM objects o WHERE class = $1 AND name = $2`, class, name)
	if err != nil {
		return Object{}, fmt.Errorf("%s %s: %w", class, name, err)
	}
	return object, nil
}

func parentOf(class Class, name string) (Class, string) {
	parts := strings.SplitN(name, ".", 3)
	switch class {
	case DatasetClass:
		return SchemaClass, parts[0] + "." + parts[1]
	case SchemaClass:
		return CatalogClass, parts[0]
	default:
		return "", ""
	}
}

package store

import (
	"context"
	"fmt"
	"strings"
)

// Class is a name space of objects.
type Class string

// The classes of object. There is one metastore, whose name is empty.
const (
	MetastoreClass   Class = "metastore"
	CatalogClass     Class = "catalog"
	SchemaClass      Class = "schema"
	DatasetClass     Class = "dataset"
	FunctionClass    Class = "function"
	PipelineClass    Class = "pipeline"
	LocationClass    Class = "location"
	SecretScopeClass Class = "secret scope"
	AddressClass     Class = "address"
)

// Ref names an object, which need not exist.
type Ref struct {
	Class Class  `json:"type"`
	Name  string `json:"name"`
}

// Metastore stands for the whole installation.
var Metastore = Ref{Class: MetastoreClass}

// Named returns the Ref for a name as a user wrote it. Only locations keep their case.
func (c Class) Named(name string) Ref {
	if c != LocationClass {
		name = strings.ToLower(name)
	}
	return Ref{c, name}
}

func (r Ref) String() string {
	switch r.Class {
	case MetastoreClass:
		return "the metastore"
	case DatasetClass:
		return "table or view " + r.Name
	default:
		return string(r.Class) + " " + r.Name
	}
}

// Parent returns the schema or catalog that holds the object, if one does.
func (r Ref) Parent() (Ref, bool) {
	switch parts := strings.SplitN(r.Name, ".", 3); {
	case (r.Class == DatasetClass || r.Class == FunctionClass) && len(parts) == 3:
		return Ref{SchemaClass, parts[0] + "." + parts[1]}, true
	case r.Class == SchemaClass:
		return Ref{CatalogClass, parts[0]}, true
	default:
		return Ref{}, false
	}
}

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

// Ref names the object.
func (o Object) Ref() Ref { return Ref{o.Class, o.Name} }

const objectColumns = `o.id, o.class, o.name, o.owner_id, o.comment`

// EnsureObject makes an object, and the catalog and schema above it, unless
// they exist.
func (q Queries) EnsureObject(ctx context.Context, ref Ref, ownerID int64) (Object, error) {
	var parentID *int64
	if above, ok := ref.Parent(); ok {
		parent, err := q.EnsureObject(ctx, above, ownerID)
		if err != nil {
			return Object{}, err
		}
		parentID = &parent.ID
	}
	_, err := q.db.Exec(ctx, `
		INSERT INTO objects (parent_id, class, name, owner_id) VALUES ($1, $2, $3, $4)
		ON CONFLICT (class, name) DO NOTHING`, parentID, ref.Class, ref.Name, ownerID)
	if err != nil {
		return Object{}, fmt.Errorf("create %s %s: %w", ref.Class, ref.Name, err)
	}
	return q.Object(ctx, ref.Class, ref.Name)
}

// Object looks one object up by its full name.
func (q Queries) Object(ctx context.Context, class Class, name string) (Object, error) {
	object, err := one[Object](ctx, q, `SELECT `+objectColumns+` FROM objects o WHERE class = $1 AND name = $2`, class, name)
	if err != nil {
		return Object{}, fmt.Errorf("%s %s: %w", class, name, err)
	}
	return object, nil
}

// Objects lists the objects of one class by name.
func (q Queries) Objects(ctx context.Context, class Class) ([]Object, error) {
	return all[Object](ctx, q, `SELECT `+objectColumns+` FROM objects o WHERE class = $1 ORDER BY name`, class)
}

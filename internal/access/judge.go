package access

import (
	"context"
	"errors"
	"fmt"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// Judge decides for one principal within one transaction or snapshot. It is
// not safe for concurrent use.
type Judge struct {
	store.Identity
	Catalog store.Queries

	authorizer   *Authorizer
	restrictions []store.Restriction
	// owned is the object for whose owner AsOwner made the judge.
	owned store.Ref
	// Shared with the judges that As returns.
	protections map[store.Ref]*store.Protection // nil for what does not exist
	others      map[int64]store.Identity
	decided     map[Right]Decision
	relied      *[]Right
	trail       *[]store.AuditRecord
}

// Judge returns a judge whose decisions nobody records. See Read and Change.
func (a *Authorizer) Judge(ctx context.Context, q store.Queries, principalID int64) (*Judge, error) {
	identity, restrictions, err := q.Standing(ctx, principalID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrUnauthenticated
	}
	if err != nil {
		return nil, err
	}
	return &Judge{
		Identity: identity, Catalog: q, authorizer: a, restrictions: restrictions, trail: new([]store.AuditRecord),
		protections: map[store.Ref]*store.Protection{}, others: map[int64]store.Identity{principalID: identity},
		decided: map[Right]Decision{}, relied: new([]Right),
	}, nil
}

// As returns a judge for another principal, such as a view's owner.
func (j *Judge) As(ctx context.Context, principalID int64) (*Judge, error) {
	identity, known := j.others[principalID]
	if !known {
		var err error
		if identity, err = j.Catalog.Identity(ctx, principalID); err != nil {
			return nil, err
		}
		j.others[principalID] = identity
	}
	return j.with(identity), nil
}

func (j *Judge) with(identity store.Identity) *Judge {
	other := *j
	other.Identity = identity
	return &other
}

// load reads, in one round trip, all that deciding on the objects takes.
func (j *Judge) load(ctx context.Context, objects ...store.Ref) error {
	var wanted []store.Ref
	for _, object := range objects {
		for _, ref := range chainOf(object) {
			if _, known := j.protections[ref]; !known {
				j.protections[ref] = nil
				wanted = append(wanted, ref)
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	found, err := j.Catalog.Protections(ctx, wanted)
	for _, protection := range found {
		j.protections[protection.Ref] = &protection
	}
	return err
}

// chain returns the object and those above it, as far as they exist.
func (j *Judge) chain(ctx context.Context, object store.Ref) ([]store.Protection, error) {
	if err := j.load(ctx, object); err != nil {
		return nil, err
	}
	chain := []store.Protection{}
	for _, ref := range chainOf(object) {
		if protection := j.protections[ref]; protection != nil {
			chain = append(chain, *protection)
		}
	}
	return chain, nil
}

// Decide asks the policies, and records nothing.
func (j *Judge) Decide(ctx context.Context, privilege Privilege, object store.Ref) (Decision, error) {
	right := Right{principalID: j.ID, privilege: privilege, object: object}
	if decision, known := j.decided[right]; known {
		return decision, nil
	}
	chain, err := j.chain(ctx, object)
	if err != nil {
		return Decision{}, err
	}
	if j.protections[object] == nil && !outside(object) {
		return Decision{Reason: "it does not exist"}, nil
	}
	reserved := privilege == ReadFiles && j.authorizer.reserves(object.Name)
	decision, err := j.authorizer.policy.decide(ctx, question{j.Identity, privilege, object, chain, reserved}, j.restrictions)
	if err == nil {
		j.decided[right] = decision
	}
	return decision, err
}

// Allows says for each object whether the privilege is held, and records nothing.
func (j *Judge) Allows(ctx context.Context, privilege Privilege, objects ...store.Ref) ([]bool, error) {
	if err := j.load(ctx, objects...); err != nil {
		return nil, err
	}
	allowed := make([]bool, len(objects))
	for i, object := range objects {
		decision, err := j.Decide(ctx, privilege, object)
		if err != nil {
			return nil, err
		}
		allowed[i] = decision.Allowed
	}
	return allowed, nil
}

// Refs names some objects, datasets or pipelines, for Allows.
func Refs[T interface{ Ref() store.Ref }](objects []T) []store.Ref {
	refs := make([]store.Ref, len(objects))
	for i, object := range objects {
		refs[i] = object.Ref()
	}
	return refs
}

// check decides and records.
func (j *Judge) check(ctx context.Context, privilege Privilege, object store.Ref) (bool, error) {
	decision, err := j.Rely(ctx, privilege, object)
	if err == nil && (!decision.Allowed || ctx.Value(refusalsKey{}) == nil) {
		j.note(newRecord(ctx, j.Name, string(privilege), object, decision, ""))
	}
	return decision.Allowed, err
}

// Require returns an error unless the object exists and the privilege is held.
func (j *Judge) Require(ctx context.Context, privilege Privilege, object store.Ref) error {
	if allowed, err := j.check(ctx, privilege, object); allowed || err != nil {
		return err
	}
	if object != store.Metastore && !outside(object) {
		visible, err := j.Decide(ctx, Browse, object)
		if err != nil {
			return err
		}
		if !visible.Allowed {
			return NotFound(object)
		}
	}
	switch {
	case privilege == Administer:
		return fmt.Errorf("%w: only an administrator may do this", ErrDenied)
	case privilege == Own:
		return fmt.Errorf("%w: only the owner of %s may do this", ErrDenied, object)
	case privilege == ReadFiles && j.authorizer.reserves(object.Name):
		return fmt.Errorf("%w: %s is in or above Sluice's own files, which no grant opens: "+
			"keep the input in another folder, and read tables by their names", ErrDenied, object)
	default:
		return fmt.Errorf("%w: %s needs %s on %s", ErrDenied, j.Name, privilege, object)
	}
}

// RequireAdministrator returns an error unless the principal is an administrator.
func (j *Judge) RequireAdministrator(ctx context.Context) error {
	return j.Require(ctx, Administer, store.Metastore)
}

// RequireCreate returns an error unless the principal may make the object or,
// if it exists, owns it. Making takes CREATE on the nearest schema or catalog
// that exists, or on the metastore for a new catalog. Anyone may make a
// pipeline, since it can do only what its owner can.
func (j *Judge) RequireCreate(ctx context.Context, object store.Ref) error {
	if err := checkName(object); err != nil {
		return err
	}
	chain, err := j.chain(ctx, object)
	if err != nil {
		return err
	}
	privilege, on := Create, store.Metastore
	switch {
	case j.protections[object] != nil:
		privilege, on = Own, object
	case object.Class == store.PipelineClass:
		return nil
	case object.Class == store.SecretScopeClass || outside(object):
		// These reach beyond the catalog: a secret can hold any address.
		privilege = Administer
	case len(chain) > 0:
		on = chain[0].Ref
	}
	if allowed, err := j.check(ctx, privilege, on); allowed || err != nil {
		return err
	}
	// One message for every cause, so that it tells nothing of what exists.
	return fmt.Errorf("%w: %s may not create or replace %s: %s", ErrDenied, j.Name, object, creationNeeds(object.Class))
}

func creationNeeds(class store.Class) string {
	switch class {
	case store.PipelineClass:
		return "choose another name"
	case store.CatalogClass:
		return "that takes CREATE on the metastore"
	case store.SchemaClass, store.DatasetClass, store.FunctionClass:
		return "that takes CREATE on its schema or catalog, and a name that nobody else owns"
	default:
		return "ask an administrator"
	}
}

func checkName(object store.Ref) error {
	if _, known := grantable[object.Class]; !known {
		return fault.Userf("%q is not a type of object", object.Class)
	}
	if top := chainOf(object); top[len(top)-1] == SystemCatalog {
		return fault.Userf("the catalog %s is Sluice's own: choose another", SystemCatalog.Name)
	}
	return nil
}

// SystemCatalog holds the tables that describe the installation itself.
var SystemCatalog = store.CatalogClass.Named("system")

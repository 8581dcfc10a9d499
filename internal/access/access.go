// Package access says who is calling and what they may do.
//
// Every decision is made by the Rego in policies/, and then narrowed by any
// that administrators added. Grants, groups and tokens are read from the catalog
// for each request and never cached, so a revoke holds from the next one. To
// someone with no privilege on it, an object reads exactly as a missing one.
package access

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// ErrDenied is wrapped by the refusal of an object that the caller may know of.
// The refusal of any other wraps store.ErrNotFound.
var ErrDenied = fault.As(fault.User, errors.New("permission denied"))

// NotFound is the one answer for both a missing and a hidden object.
func NotFound(object store.Ref) error {
	return fault.Userf("%s was %w, or you have no access to it", object, store.ErrNotFound)
}

// Authorizer decides and records access. It is safe for concurrent use.
type Authorizer struct {
	store    *store.Store
	policy   *policy
	reserved []string
	// recorded says when each repeating read was last written to the audit table.
	recorded *lru.Cache[store.AuditRecord, time.Time]
}

// New returns an Authorizer. The reserved folders or s3:// prefixes, such as
// the warehouse, hold Sluice's own files: no grant opens them.
func New(ctx context.Context, catalog *store.Store, reserved ...string) (*Authorizer, error) {
	policy, err := newPolicy(ctx)
	if err != nil {
		return nil, err
	}
	recorded, err := lru.New[store.AuditRecord, time.Time](rememberedRecords)
	return &Authorizer{store: catalog, policy: policy, reserved: reserved, recorded: recorded}, err
}

// Require returns an error unless the object exists and the principal holds the
// privilege on it. The decision goes to the audit table.
func (a *Authorizer) Require(ctx context.Context, who store.Principal, privilege Privilege, object store.Ref) error {
	return a.Read(ctx, who, func(judge *Judge) error { return judge.Require(ctx, privilege, object) })
}

// RequireCreate returns an error unless the principal may make the object or,
// if it exists, owns it. The decision goes to the audit table.
func (a *Authorizer) RequireCreate(ctx context.Context, who store.Principal, objects ...store.Ref) error {
	return a.Read(ctx, who, func(judge *Judge) error {
		if err := judge.load(ctx, objects...); err != nil {
			return err
		}
		for _, object := range objects {
			if err := judge.RequireCreate(ctx, object); err != nil {
				return err
			}
		}
		return nil
	})
}

// Allows says for each object whether the principal holds the privilege on it.
// It is for listings and polls, and records nothing.
func (a *Authorizer) Allows(ctx context.Context, who store.Principal, privilege Privilege, objects ...store.Ref) ([]bool, error) {
	judge, err := a.Judge(ctx, a.store.Queries, who.ID)
	if err != nil {
		return nil, err
	}
	return judge.Allows(ctx, privilege, objects...)
}

// Read runs read in one snapshot of the catalog, and then records its decisions.
func (a *Authorizer) Read(ctx context.Context, who store.Principal, read func(*Judge) error) error {
	var judge *Judge
	err := a.store.Snapshot(ctx, func(q store.Queries) (err error) {
		if judge, err = a.Judge(ctx, q, who.ID); err != nil {
			return err
		}
		return read(judge)
	})
	if failure := a.recordRead(ctx, judge); failure != nil {
		return failure
	}
	return err
}

// Change runs change in one transaction with its records, so that no change
// goes unrecorded. If it fails, only its refusals are recorded.
func (a *Authorizer) Change(ctx context.Context, who store.Principal, change func(*Judge) error) error {
	var judge *Judge
	err := a.store.Transact(ctx, func(q store.Queries) (err error) {
		if judge, err = a.Judge(ctx, q, who.ID); err != nil {
			return err
		}
		if err := change(judge); err != nil {
			return err
		}
		return judge.writeTrail(ctx, q)
	})
	if err != nil && judge != nil {
		judge.keepRefusals()
		if failure := judge.writeTrail(ctx, a.store.Queries); failure != nil {
			return failure
		}
	}
	return err
}

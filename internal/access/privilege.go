package access

import (
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/store"
)

// Privilege is something that a principal may do with an object.
type Privilege string

// The privileges that can be granted.
const (
	Select      Privilege = "SELECT"
	Create      Privilege = "CREATE"
	Refresh     Privilege = "REFRESH" // run, start, stop, schedule and watch a pipeline
	Execute     Privilege = "EXECUTE" // use a function as a row filter or mask
	ReadFiles   Privilege = "READ FILES"
	ReadSecrets Privilege = "READ SECRETS"
	Connect     Privilege = "CONNECT"
	Manage      Privilege = "MANAGE"         // grant, revoke, alter and drop
	All         Privilege = "ALL PRIVILEGES" // every one above but Manage
)

// The privileges that follow from who someone is.
const (
	Browse     Privilege = "BROWSE"     // know that the object exists
	Own        Privilege = "OWN"        // be its owner, or that of an object above it
	Administer Privilege = "ADMINISTER" // on the metastore
)

// grantable lists what can be granted on each class besides Manage and All.
// The first is what "using" such an object means.
var grantable = map[store.Class][]Privilege{
	store.MetastoreClass:   {Create},
	store.CatalogClass:     {Select, Create},
	store.SchemaClass:      {Select, Create},
	store.DatasetClass:     {Select},
	store.FunctionClass:    {Execute},
	store.PipelineClass:    {Refresh},
	store.LocationClass:    {ReadFiles},
	store.SecretScopeClass: {ReadSecrets},
	store.AddressClass:     {Connect},
}

// privilegesOn lists all that can be granted on a class of object.
func privilegesOn(class store.Class) []string {
	var names []string
	for _, privilege := range slices.Concat(grantable[class], []Privilege{Manage, All}) {
		names = append(names, string(privilege))
	}
	return names
}

// parsePrivilege reads a privilege as a user may write it: read_files, all.
func parsePrivilege(text string, object store.Ref) (Privilege, error) {
	name := strings.ToUpper(strings.NewReplacer("_", " ", "-", " ").Replace(text))
	if name == "ALL" {
		return All, nil
	}
	if known := privilegesOn(object.Class); !slices.Contains(known, name) {
		return "", fault.Userf("%s is not a privilege on %s: choose from %s", name, object, strings.Join(known, ", "))
	}
	return Privilege(name), nil
}

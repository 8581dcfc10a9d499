# Decides whether a principal holds a privilege on an object. The default is no.
#
#   input.principal  {name, kind, groups}, with nested groups resolved
#   input.privilege  one that can be granted, or BROWSE, OWN or ADMINISTER
#   input.object     {type, name}
#   input.chain      the object and those above it, as far as they exist, nearest
#                    first: [{type, name, owner, internal, grants: [{principal, privilege}]}]
#   input.reserved   true for a path that overlaps Sluice's own files
package sluice.access

default decision := {"allow": false, "reason": "not an owner, and no grant gives it"}

decision := {"allow": true, "reason": "an administrator"} if {
	"admins" in identities
} else := {"allow": false, "reason": "only administrators may"} if {
	for_administrators
} else := {"allow": true, "reason": ownerships[0]} if {
	count(ownerships) > 0
} else := {"allow": true, "reason": grants[0]} if {
	count(grants) > 0
}

identities := {input.principal.name} | {group | some group in input.principal.groups}

for_administrators if input.privilege == "ADMINISTER"

for_administrators if input.reserved

ownerships := [sprintf("%s owns %s", [link.owner, label(link)]) |
	some link in input.chain
	link.owner in identities
]

grants := [sprintf("%s on %s is granted to %s", [grant.privilege, label(link), grant.principal]) |
	some link in input.chain
	some grant in link.grants
	grant.principal in identities
	gives(grant.privilege)
	not out_of_reach(grant.privilege)
]

# A pipeline's private tables and sinks are not there for readers.
out_of_reach(granted) if {
	input.chain[0].internal
	granted != "MANAGE"
}

gives(granted) if granted == input.privilege

gives("ALL PRIVILEGES") if not input.privilege in {"MANAGE", "OWN"}

# Any privilege on an object lets its holder know that it exists, except that
# creating in a schema tells nothing of what others keep there.
gives(granted) if {
	input.privilege == "BROWSE"
	granted != "CREATE"
}

gives("CREATE") if {
	input.privilege == "BROWSE"
	input.object.type in {"catalog", "schema"}
}

label(link) := "the metastore" if link.type == "metastore"

else := link.name

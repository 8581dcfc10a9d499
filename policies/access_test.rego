package sluice.access_test

import data.sluice.access

analyst := {"name": "analyst", "kind": "user", "groups": ["team", "users"]}

table := {"type": "dataset", "name": "c.s.t", "owner": "someone", "grants": []}

catalog := {"type": "catalog", "name": "c", "owner": "someone", "grants": []}

granted(link, principal, privilege) := object.union(link, {"grants": [{"principal": principal, "privilege": privilege}]})

question(privilege, chain) := {"principal": analyst, "privilege": privilege, "object": chain[0], "chain": chain}

answer(asked) := decision if {
	decision := access.decision with input as asked
}

held(chain) := {privilege |
	some privilege in {"SELECT", "CREATE", "MANAGE", "BROWSE", "OWN", "ADMINISTER"}
	answer(question(privilege, chain)).allow
}

test_nothing_by_default if held([table, catalog]) == set()

test_nothing_without_input if answer({}).allow == false

test_a_grant_to_others_gives_nothing if held([granted(table, "others", "SELECT")]) == set()

test_a_grant_gives_itself_and_browse if held([granted(table, "team", "SELECT")]) == {"SELECT", "BROWSE"}

test_grants_pass_down if {
	answer(question("SELECT", [table, granted(catalog, "team", "SELECT")])) == {
		"allow": true,
		"reason": "SELECT on c is granted to team",
	}
}

test_all_privileges_leave_out_manage if held([granted(table, "analyst", "ALL PRIVILEGES")]) == {"SELECT", "CREATE", "BROWSE"}

test_manage_reads_nothing if held([granted(table, "analyst", "MANAGE")]) == {"MANAGE", "BROWSE"}

test_create_shows_the_container_but_not_its_tables if {
	"BROWSE" in held([granted(catalog, "team", "CREATE")])
	not "BROWSE" in held([table, granted(catalog, "team", "CREATE")])
}

test_owners_above_hold_all_but_administer if {
	held([table, object.union(catalog, {"owner": "team"})]) == {"SELECT", "CREATE", "MANAGE", "BROWSE", "OWN"}
}

test_internal_datasets_are_not_for_readers if {
	held([object.union(table, {"internal": true}), granted(catalog, "team", "ALL PRIVILEGES")]) == set()
}

test_reserved_paths_are_for_administrators if {
	asked := object.union(question("READ FILES", [{"type": "location", "name": "/", "owner": "analyst"}]), {"reserved": true})
	answer(asked).allow == false
	answer(object.union(asked, {"principal": {"groups": ["admins"]}})).allow
}

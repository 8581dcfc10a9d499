package builtin

// These stay calls in the translation: whoever binds a view or a policy for a
// reader puts in the answer.
func identityFunctions() []function {
	return []function{
		define("current_user session_user user", "The reader's name. For views, row filters and masks.", spelled("", "STRING", `"current_user"()`)),
		define("is_account_group_member is_member", "Whether the reader is in the group. For views, row filters and masks.",
			spelled("group STRING", "BOOLEAN", "is_account_group_member($group)")),
	}
}

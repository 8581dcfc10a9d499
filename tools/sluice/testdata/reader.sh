# The shell of someone who follows a page of the manual. See follow in docs_test.go.
unset BASH_ENV
set -eo pipefail

# Variables last from one block to the next.
if [ -f "$SESSION" ]; then . "$SESSION"; fi
trap 'export -p >"$SESSION"' EXIT
set -a

# The binary is built already, so these only check that the target or the package exists.
make() { command make -C "$CHECKOUT" --dry-run "$@"; }
go() { [ "$1" = install ] && command go -C "$CHECKOUT" list -find "${@:2}"; }

# tctl is at its end of life and in no package. Where it is not installed, the same
# workflows, queue, input, queries and signals go through its successor.
type -P tctl >/dev/null || tctl() {
	local word words=()
	for word; do
		case $word in
		run) word=execute ;;
		--taskqueue) word=--task-queue ;;
		--workflow_id) word=--workflow-id ;;
		--workflow_type | --query_type) word=--type ;;
		esac
		words+=("$word")
	done
	temporal "${words[@]}"
}

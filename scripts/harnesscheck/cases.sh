#!/bin/sh
# The part of scripts/check-harnesses that runs in the namespace, in the scratch folder.
set -eu
scratch=$PWD
status=0

# check WORKFLOW HARNESS ACCESS KEY
check() {
	echo "$4" >"$HOME/key"
	: >"$HOME/replies"
	folder=$(mktemp -d "$scratch/case.XXXXXX")
	mkdir "$folder/work"
	if (cd "$folder/work" && awf run "$scratch/$1.star" --run-root ../runs --timeout 3m -- "$2" "$3" "$PWD" "$4") >"$folder/log" 2>&1; then
		echo "ok    $2 $3 $1 ($4)"
	else
		echo "FAIL  $2 $3 $1 ($4)"
		sed 's/^/      /' "$folder/log"
		status=1
	fi
}

for harness; do
	if [ "$harness" = claude ]; then
		# Its install script, held back until now, puts the native program in place.
		node node_modules/@anthropic-ai/claude-code/install.cjs
	fi
	echo "$harness: $("$harness" --version 2>&1)"
	if [ "$harness" != pi ]; then
		check session "$harness" read dummy
		check session "$harness" edit dummy
	fi
	check session "$harness" full dummy
	for key in revoked spent overloaded; do
		check refused "$harness" full $key
	done
	if [ "$harness" != codex ]; then
		check timeout "$harness" full dummy
	fi
	if [ "$harness" = pi ]; then
		check compaction pi full dummy
	fi
done
exit $status

#!/bin/sh
# Starts the worker, after receiving it if no intact one is installed.
#
#   usage: sh -c SCRIPT awf MARKER BUILD TOKEN DIR
#
# It reports in lines that start with MARKER:
#
#   host SYSTEM MACHINE   first
#   skip REASON           a directory cannot hold the worker
#   need gzip|plain       send "SIZE SHA256", a newline and the worker
#   fail REASON           the end
#   ready                 what follows is the worker's
#
# Comments are dropped and the lines joined. To pass through every login shell,
# the rest holds no single quote, backslash or exclamation mark. Variables have a
# prefix, and umask is set in a subshell, because the worker inherits both.
#
# shellcheck disable=SC3067 # every sh in use has test -O

awf_marker=$1
awf_token=$3

# Reports $1, and on the same line $2, a program's message of any shape.
# shellcheck disable=SC2086
awf_say() {
	printf "%s %s" "$awf_marker" "$1"
	(set -f && printf " %s" ${2-})
	echo
}

awf_fail() {
	awf_say fail "$*"
	exit 1
}

# Becomes an intact worker from the directory $1, if it has one. Only the token
# proves anything: an empty file exits 0, and a damaged worker may well start.
awf_run() {
	for awf_file in "$1/$awf_stem"-*; do
		if [ -f "$awf_file" ] && { [ "$("$awf_file" check "$awf_file")" = "$awf_token" ]; } </dev/null 2>/dev/null; then
			echo "$awf_marker ready"
			exec "$awf_file" serve
		fi
	done
}

# Succeeds if the directory $1 may be run from; $2 says how much it must prove.
awf_safe() {
	case $2 in
	chosen) ;;
	ours) [ -O "$1" ] ;;
	private) [ -O "$1" ] && case $(ls -ld "$1") in drwx--[-S]---*) ;; *) false ;; esac ;;
	esac
}

awf_find() {
	awf_safe "$1" "$2" && awf_run "$1"
}

# Creates the upload in the directory $1, or prints why not. Running it while it
# is empty finds a noexec mount before anything is sent.
awf_prepare() {
	umask 077
	mkdir -p "$1" || return
	awf_safe "$1" "$2" || {
		echo "belongs to someone else, is open to others or is a link"
		return 1
	}
	true >"$awf_upload" && chmod 700 "$awf_upload" || return
	"$awf_upload" 2>/dev/null || {
		echo "programs cannot run there (noexec)"
		return 1
	}
}

# Reads all $1 bytes even if the disk fills, so that another place can be tried.
awf_receive() {
	head -c "$1" | {
		$awf_unpack >"$awf_upload" || {
			cat >/dev/null
			false
		}
	}
}

awf_install() {
	awf_upload=$1/upload-$awf_marker
	if awf_error=$(awf_prepare "$1" "$2" 2>&1 </dev/null); then
		echo "$awf_marker need $awf_format"
		if read -r awf_size awf_sum && awf_error=$(awf_receive "$awf_size" 2>&1); then
			if awf_error=$("$awf_upload" install "$awf_upload" "$awf_sum" "$awf_stem" 2>&1 </dev/null); then
				awf_run "$1"
			fi
			rm -f "$awf_upload"
			awf_fail "the uploaded worker does not run: ${awf_error:-it did not pass its self-check}"
		fi
	fi
	rm -f "$awf_upload" 2>/dev/null
	awf_say "skip $1:" "$awf_error"
}

# Calls the function $1 for each directory to fall back on.
awf_elsewhere() {
	for awf_parent in "${TMPDIR:-/tmp}" "${XDG_RUNTIME_DIR-}" /var/tmp /dev/shm; do
		[ -d "$awf_parent" ] && "$1" "$awf_parent/awf-$awf_user" private
	done
}

echo
awf_host=$(uname -sm)
echo "$awf_marker host $awf_host"
awf_stem=worker-$2-${awf_host%% *}-${awf_host##* }

awf_trust=chosen
[ -n "$4" ] || awf_trust=ours
case $4 in
/*) awf_dir=$4 ;;
*) [ -d "${HOME-}" ] && awf_dir=$HOME/${4:-.cache/awf} || awf_dir= ;;
esac
[ -n "$awf_dir" ] && awf_find "$awf_dir" $awf_trust

awf_user=$(id -u)
awf_elsewhere awf_find

for awf_tool in head cat mkdir chmod; do
	command -v $awf_tool >/dev/null || awf_fail "cannot receive the worker: the host has no $awf_tool in $PATH"
done
if command -v gzip >/dev/null; then
	awf_format=gzip awf_unpack="gzip -dc"
else
	awf_format=plain awf_unpack=cat
fi
if [ -n "$awf_dir" ]; then
	awf_install "$awf_dir" $awf_trust
else
	awf_say "skip ${HOME:-HOME}: the home directory does not exist"
fi
awf_elsewhere awf_install
awf_fail

#!/bin/sh
# Starts the worker, after receiving it if no intact one is installed.
#
#   usage: sh -c SCRIPT awf MARKER BUILD TOKEN DIR MODE [FILE [SHA256 | COMMAND [OPERAND]]]
#
# The modes are:
#
#   serve     start an installed worker, after receiving one if need be
#   quick     as serve, but become an installed worker at once, which then checks itself
#   run       start the worker FILE as it is
#   receive   as serve, but only name the worker
#   offer     as receive, but make an empty upload for another program to fill
#   adopt     verify and install the filled upload FILE
#   list, remove, purge
#
# The first three give the worker COMMAND and OPERAND as its arguments.
#
# It reports in lines that start with MARKER:
#
#   host SYSTEM MACHINE   first
#   skip REASON           a directory cannot hold the worker
#   need gzip|plain       send "SIZE SHA256", a newline and the worker
#   intact|broken FILE    a worker that was listed or removed
#   fail REASON           the end
#   have|fill FILE, done  the end, in the other modes
#   try                   a worker takes over; it reports "ready" if it is intact
#   ready                 what follows is the worker's
#
# Comments are dropped and the lines joined. To pass through every login shell,
# the rest holds no single quote, backslash or exclamation mark. Variables have a
# prefix, and umask is set in a subshell, because the worker inherits both.
#
# shellcheck disable=SC3067 # every sh in use has test -O

awf_marker=$1
awf_token=$3
awf_mode=$5
awf_command=${7-}
awf_operand=${8-}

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

# Succeeds if the file $1 may be run. One that belongs to another user never is.
awf_runnable() {
	[ -h "$1" ] && return 1
	[ -f "$1" ] && [ -O "$1" ] && [ -s "$1" ] && [ -x "$1" ]
}

# Succeeds if the worker $1 passes its self-check. Only the token proves that,
# since a damaged worker may well start and exit 0.
awf_intact() {
	awf_runnable "$1" && { [ "$("$1" check "$1")" = "$awf_token" ]; } </dev/null 2>/dev/null
}

# Replaces the script with the worker $1.
awf_become() {
	echo "$awf_marker ready"
	exec "$1" "$awf_command" ${awf_operand:+"$awf_operand"}
}

# Ends the script with an intact worker from the directory $1, if it has one.
awf_run() {
	for awf_file in "$1/$awf_stem"-*; do
		if [ "$awf_mode" = quick ] && awf_runnable "$awf_file"; then
			echo "$awf_marker try"
			exec "$awf_file" start "$awf_marker" "$awf_command" ${awf_operand:+"$awf_operand"}
		fi
		if awf_intact "$awf_file"; then
			[ "$awf_mode" = serve ] && awf_become "$awf_file"
			awf_say "have $awf_file"
			exit 0
		fi
	done
}

# Succeeds if it is safe to run a worker from the directory $1. $2 is what that
# takes: nothing if the user has "chosen" it, that the user owns it if it is "ours",
# and also that nobody else can enter it if it must be "private".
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
	case $(ls -ld "$1/.") in d???????w[-x]*) echo "anyone may write there" && return 1 ;; esac
	true >"$awf_upload" && chmod 700 "$awf_upload" || return
	[ -O "$awf_upload" ] || {
		echo "files made there belong to someone else"
		return 1
	}
	# Busybox without /proc cannot run an empty file anywhere, but says 127.
	"$awf_upload" 2>/dev/null || [ $? = 127 ] || {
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

# Installs the upload, whose SHA-256 must be $1, and ends the script.
awf_adopt() {
	if awf_error=$("$awf_upload" install "$awf_upload" "$1" "$awf_stem" 2>&1 </dev/null); then
		awf_run "${awf_upload%/*}"
	fi
	rm -f "$awf_upload"
	awf_fail "the uploaded worker does not run: ${awf_error:-it did not pass its self-check}"
}

awf_install() {
	awf_upload=$1/upload-$awf_marker
	if awf_error=$(awf_prepare "$1" "$2" 2>&1 </dev/null); then
		[ "$awf_mode" = offer ] && awf_say "fill $awf_upload" && exit 0
		echo "$awf_marker need $awf_format"
		read -r awf_size awf_sum && awf_error=$(awf_receive "$awf_size" 2>&1) && awf_adopt "$awf_sum"
	fi
	rm -f "$awf_upload" 2>/dev/null
	awf_say "skip $1:" "$awf_error"
}

# Lists, or removes, the workers of every build in the directory $1.
awf_manage() {
	[ -d "$1" ] && awf_safe "$1" "$2" || return
	for awf_file in "$1"/worker-????????????????-*-????????; do
		[ -f "$awf_file" ] || continue
		awf_intact "$awf_file" && awf_state=intact || awf_state=broken
		[ "$awf_mode" = list ] || rm -f "$awf_file" || awf_fail "cannot remove $awf_file"
		awf_say "$awf_state $awf_file"
	done
	[ "$awf_mode" = list ] && return
	rm -f "$1"/upload-???????????????? "$1"/awf-????????????????-*-???????? "$1"/awf-worker-????????????????-*.gz
	[ "$2" = chosen ] || rmdir "$1" 2>/dev/null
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
case $awf_mode in
run)
	case $6 in /*) awf_file=$6 ;; *) awf_file=${HOME-.}/$6 ;; esac
	[ -f "$awf_file" ] && [ -x "$awf_file" ] && awf_become "$awf_file"
	awf_fail "the given worker, $awf_file, is not an executable file"
	;;
adopt)
	awf_upload=$6
	awf_adopt "$7"
	;;
list | remove | purge)
	awf_user=$(id -u)
	awf_manage "$awf_dir" $awf_trust
	awf_elsewhere awf_manage
	awf_tasks=${AWF_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/awf}/tasks
	[ "${awf_host%% *}" = Darwin ] || awf_tasks=$awf_tasks/$(uname -n)
	if [ "$awf_mode" = purge ]; then
		rm -rf "$awf_tasks" || awf_fail "cannot remove $awf_tasks"
	fi
	awf_say "done"
	exit 0
	;;
esac
[ -n "$awf_dir" ] && awf_find "$awf_dir" $awf_trust

# A directory that the user chose is never passed over for another.
awf_user=$(id -u)
[ -n "$4" ] || awf_elsewhere awf_find

# An upload is checked while the script can still remove it and say why.
[ "$awf_mode" = quick ] && awf_mode=serve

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
[ -n "$4" ] || awf_elsewhere awf_install
awf_fail

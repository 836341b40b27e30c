# shellcheck shell=bash
_awf() {
	local line=${COMP_LINE:0:COMP_POINT} words word
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	# bash replaces only what follows the last ':' or '@', which it passes as $2.
	local kept=${words[${#words[@]}-1]%"$2"}
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		if [[ $word == '<files>' ]]; then
			compopt -o default 2>/dev/null # which applies only if nothing is offered
			[[ ${#COMPREPLY[@]} == 0 ]] || while IFS= read -r word; do
				COMPREPLY+=("$word")
			done < <(compgen -f -- "$2")
		else
			[[ $word == *: ]] && compopt -o nospace 2>/dev/null
			COMPREPLY+=("${word#"$kept"}")
		fi
	done < <("$1" completion -- "${words[@]:1}" 2>/dev/null)
	return 0
}
complete -F _awf awf
